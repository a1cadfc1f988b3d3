# What exchange.py is to a peer in Python.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
arguments <- arguments[-1]

read <- function(name) {
  file <- file.path(folder, name)
  readBin(file, "double", file.size(file) / 8, endian = "little")
}

# The mean time of a call in seconds, over at least 0.3 s.
measure <- function(work) {
  times <- NULL
  while (sum(times) < 0.3) {
    start <- Sys.time()
    work()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  mean(times)
}

reply <- function(seconds, answer = NULL) {
  writeBin(as.double(c(seconds, answer)), file.path(folder, "reply"), endian = "little")
}
