package prox

//go:generate go run ./gen/proxgen -from templates -out kernels Builtin
