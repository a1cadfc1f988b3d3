TOOL := go tool -modfile=tools/go.mod

# What `make bench` runs: a pattern for -bench, and how long.
BENCH ?= Kernel
BENCHTIME ?= 20ms
COUNT ?= 6

.PHONY: test generate lint lint-python examples cross bench bench-peers

test:
	go test ./...

generate:
	go generate .

lint:
	go build ./...
	go vet ./...
	$(TOOL) golangci-lint run ./...

# lint-python checks the scripts that have type annotations. It needs micromamba.
UNTYPED_PYTHON := forms main report runners timing work
TYPED_PYTHON := $(filter-out $(UNTYPED_PYTHON:%=bench/peers/%.py),$(wildcard bench/peers/*.py)) regress/testdata/scikit.py
lint-python: build/python/bin/mypy
	build/python/bin/ruff check --no-cache --select E,F,I,B,ANN,UP --line-length 130 $(TYPED_PYTHON)
	build/python/bin/mypy --cache-dir build/python/cache --disallow-untyped-defs --ignore-missing-imports --follow-imports silent $(TYPED_PYTHON)

build/python/bin/mypy:
	micromamba create -qy -p $(CURDIR)/build/python -c conda-forge ruff mypy

# examples checks and runs the gallery, which ./... misses as it is a module of its own.
PICTURES ?= build
examples:
	go -C examples/gallery vet ./...
	go -C examples/gallery tool -modfile=../../tools/go.mod golangci-lint run -c ../../.golangci.yml ./...
	go -C examples/gallery test ./...
	mkdir -p $(PICTURES)
	for name in denoise mri deblur lasso rpca shrinkage; do \
		go -C examples/gallery run ./$$name -o '$(abspath $(PICTURES))'/$$name.png || exit 1; \
	done

# cross tests the other targets and platforms. It needs qemu-user and node.
CORE = $$(go list ./... | grep -Ev '/prox/(bench|gen)')
cross:
	go test -short -tags purego $(CORE)
	GOAMD64=v3 go test -short -tags purego $(CORE)
	go test -short -exec 'qemu-x86_64 -cpu Haswell' $(CORE)
	go test -short -exec 'qemu-x86_64 -cpu Nehalem' $(CORE)
	GOARCH=arm64 go test -short -exec qemu-aarch64 $(CORE)
	go test ./gen -run UsersTemplates -qemu qemu-aarch64
	GOARCH=386 go test -short $(CORE)
	GOOS=js GOARCH=wasm go test -short -exec "env -i PATH='$$PATH' $$(go env GOROOT)/lib/wasm/go_js_wasm_exec" $(CORE)
	for os in linux darwin windows; do for arch in amd64 arm64; do \
		GOOS=$$os GOARCH=$$arch go vet $(CORE) || exit 1; \
	done; done

bench:
	mkdir -p build
	go test ./bench -run '^$$' -bench '$(value BENCH)' -benchtime $(BENCHTIME) -count $(COUNT) -timeout 0 > build/bench.txt
	$(TOOL) benchstat -col /impl -row .fullname -filter '.unit:ns/elem' build/bench.txt

# bench-peers rewrites the comparison in docs/comparison.md, or with ROWS, a
# regular expression, prints only the rows that match. With ISA=avx2 it holds prox and
# every peer to AVX2, and takes only the operators and the regression paths. It needs Linux and micromamba.
PEERS := $(CURDIR)/build/peers
ISA ?= native
BUILT := $(PEERS)/$(ISA)
CFLAGS_native := -march=native -mprefer-vector-width=512
CFLAGS_avx2 := -march=native -mno-avx512f
ENV_avx2 := GODEBUG=cpu.avx512f=off NUMBA_CPU_NAME=znver3 NUMBA_CPU_FEATURES= XLA_FLAGS=--xla_cpu_max_isa=AVX2 \
	NPY_DISABLE_CPU_FEATURES='X86_V4 AVX512_ICL AVX512_SPR' ATEN_CPU_CAPABILITY=avx2 OPENBLAS_CORETYPE=Haswell
# malloc keeps what is freed, so that the peers' temporaries cost no page faults.
IN_PEERS := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PATH="$(PEERS)/env/bin:$$PATH" \
	MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=17179869184 \
	PYTHONDONTWRITEBYTECODE=1 TORCHINDUCTOR_CACHE_DIR=$(BUILT)/cache $(ENV_$(ISA))

bench-peers: $(BUILT)/loops.so $(BUILT)/avx512.so $(BUILT)/batches.so $(BUILT)/variation.so
	go build -o $(BUILT)/worker ./bench/peers/worker
	go test -c -o $(BUILT)/bench.test ./bench
	$(IN_PEERS) python bench/peers/main.py $(BUILT) '$(value ROWS)'

$(PEERS)/env/ready: bench/peers/environment.yml
	micromamba create -qy -p $(@D) -f $<
	touch $@

$(BUILT)/loops.so $(BUILT)/batches.so: PEER_CFLAGS := -ffast-math
$(BUILT)/%.so: bench/peers/%.c bench/peers/loops.h $(PEERS)/env/ready
	mkdir -p $(@D)
	$(IN_PEERS) gcc -O3 $(CFLAGS_$(ISA)) $(PEER_CFLAGS) -shared -fPIC -o $@ $< -lm
