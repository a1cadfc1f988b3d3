// Command worker is prox's side of `make bench-peers`, whose driver runs it as
//
//	worker FORMULA TYPE N POINTS loop|batch
//
// It reads N float64 weights and then POINTS inputs of N elements from standard
// input, all in the machine's byte order. After that each request is an int64
// count of passes over the inputs, by a loop of Prox or by one ProxBatch, and its reply the int64 nanoseconds that they
// took. A count of 0 asks for the answers instead. With no arguments it prints
// the versions in use.
package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"
	"unsafe"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// step and the parameters in functionals match work.py.
const step = 0.5

func functionals(weights []float64) map[string]prox.Functional {
	n := len(weights)
	return map[string]prox.Functional{
		"soft":      penalty.L1{},
		"weighted":  penalty.L1{Weights: weights},
		"radial":    penalty.L1{},
		"lp":        penalty.Lp{P: 0.7},
		"hard":      penalty.L0{},
		"mcp":       penalty.MCP{Lambda: 1, Gamma: 3},
		"group":     penalty.GroupL2{Groups: penalty.Blocks(8)},
		"l1ball":    set.L1Ball{Radius: float64(n) / 10},
		"topk":      penalty.TopK{K: n / 10},
		"simplex":   set.Simplex{Sum: 1},
		"l2":        penalty.L2{},
		"cone":      set.SecondOrderCone{},
		"variation": penalty.TotalVariation{},
		"isotonic":  set.Monotone{},
		"slope":     penalty.SLOPE{Weights: weights},
	}
}

func main() {
	if len(os.Args) == 1 {
		fmt.Printf("%s, %s\n", runtime.Version(), kernels.Target())
		return
	}
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("worker: ", err)
	}
}

func run(args []string) error {
	if len(args) != 5 {
		return fmt.Errorf("got %d arguments, want FORMULA TYPE N POINTS loop|batch", len(args))
	}
	serveType, known := map[string]func(prox.Functional, int, int, bool) error{
		"float64": serve[float64], "float32": serve[float32], "complex128": serve[complex128], "complex64": serve[complex64],
	}[args[1]]
	if !known {
		return fmt.Errorf("unknown type %q", args[1])
	}
	n, errN := strconv.Atoi(args[2])
	points, errPoints := strconv.Atoi(args[3])
	if cmp.Or(errN, errPoints) != nil || n < 1 || points < 1 {
		return fmt.Errorf("the sizes are %q, want positive integers", args[2:])
	}
	weights := make([]float64, n)
	if _, err := io.ReadFull(os.Stdin, bytesOf(weights)); err != nil {
		return fmt.Errorf("reading the weights: %w", err)
	}
	f, known := functionals(weights)[args[0]]
	if !known {
		return fmt.Errorf("unknown formula %q", args[0])
	}
	return serveType(f, n, points, args[4] == "batch")
}

func serve[T kernels.Scalar](f prox.Functional, n, points int, batch bool) error {
	op, err := prox.New(f, space.Euclidean[T](n), prox.Workers(1))
	if err != nil {
		return err
	}
	dst, x, steps := make([]T, n*points), make([]T, n*points), []float64{step}
	if _, err := io.ReadFull(os.Stdin, bytesOf(x)); err != nil {
		return fmt.Errorf("reading the inputs: %w", err)
	}
	for err == nil {
		var passes int64
		if err = binary.Read(os.Stdin, binary.NativeEndian, &passes); err != nil {
			break
		}
		if passes == 0 {
			_, err = os.Stdout.Write(bytesOf(dst))
			continue
		}
		start := time.Now()
		for range passes {
			if batch {
				err = op.ProxBatch(dst, x, steps)
			}
			for i := 0; i < len(x) && !batch && err == nil; i += n {
				err = op.Prox(dst[i:i+n], x[i:i+n], step)
			}
			if err != nil {
				return err
			}
		}
		err = binary.Write(os.Stdout, binary.NativeEndian, time.Since(start))
	}
	if errors.Is(err, io.EOF) { // the driver has finished
		return nil
	}
	return err
}

// bytesOf spares encoding/binary's copy, and its reflection on complex slices.
func bytesOf[T kernels.Scalar](x []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&x[0])), len(x)*int(unsafe.Sizeof(x[0])))
}
