// Batch denoises a batch of sparse signals, real and complex, and one of short
// distributions. It compares each operator with a plain Go loop on one core.
package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"text/tabwriter"
	"time"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

const (
	length   = 1024 // of a signal
	classes  = 4    // of a distribution
	density  = 0.05 // the share of its values that are not zero
	noise    = 0.25 // the standard deviation in each real number
	strength = 0.45
	exponent = 0.7
)

func main() {
	if err := run(os.Stdout, 4096); err != nil {
		log.Fatal(err)
	}
}

// batch is clean signals end to end, and their noisy copies.
type batch[T float64 | complex128] struct {
	length       int
	clean, noisy []T
}

func run(out io.Writer, signals int) error {
	n, random := signals*length, rand.New(rand.NewPCG(1, 2))
	reals := batch[float64]{length, make([]float64, n), make([]float64, n)}
	complexes := batch[complex128]{length, make([]complex128, n), make([]complex128, n)}
	for i := range n {
		if random.Float64() < density {
			reals.clean[i] = 1 + 4*random.Float64()
			complexes.clean[i] = cmplx.Rect(reals.clean[i], 2*math.Pi*random.Float64())
		}
		reals.noisy[i] = reals.clean[i] + noise*random.NormFloat64()
		complexes.noisy[i] = complexes.clean[i] + noise*complex(random.NormFloat64(), random.NormFloat64())
	}
	// Each short point is a distribution that gives all its weight to one class.
	votes := batch[float64]{classes, make([]float64, n), make([]float64, n)}
	for i := 0; i < n; i += classes {
		votes.clean[i+random.IntN(classes)] = 1
	}
	for i, v := range votes.clean {
		votes.noisy[i] = v + noise*random.NormFloat64()
	}

	l1, lp := prox.Scale(strength, penalty.L1{}), prox.Scale(strength, penalty.Lp{P: exponent})
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprintf(table, "Denoising %d values on one core, with %s kernels.\n\n"+
		"operator\ttype\tlength\tRMS error before\tafter\tM values/s\tover plain Go\n", n, kernels.Target())
	return cmp.Or(err,
		reals.denoise(table, "L1", l1, plainSoft),
		reals.denoise(table, "Lp, p = 0.7", lp, plainLp),
		reals.denoise(table, "orthant", prox.Indicator(set.Orthant{}), plainOrthant),
		complexes.denoise(table, "L1", l1, plainRadialSoft),
		complexes.denoise(table, "Lp, p = 0.7", lp, plainRadialLp),
		votes.denoise(table, "simplex", prox.Indicator(set.Simplex{Sum: 1}), plainSimplex),
		table.Flush())
}

// denoise applies f's prox to every signal, and prints a row of the table.
func (b batch[T]) denoise(table io.Writer, name string, f prox.Functional, plain func(dst, x []T)) error {
	op, err := prox.New(f, space.Euclidean[T](b.length), prox.Workers(1))
	if err != nil {
		return err
	}
	got, want := make([]T, len(b.noisy)), make([]T, len(b.noisy))
	fast := fastest(func() { err = op.ProxBatch(got, b.noisy, []float64{1}) })
	if err != nil {
		return err
	}
	slow := fastest(func() { plain(want, b.noisy) })
	if _, worst := distance(got, want); !(worst <= 1e-12) {
		return fmt.Errorf("%s on %T differs from the plain loop by %g", name, got[0], worst)
	}
	before, _ := distance(b.noisy, b.clean)
	after, _ := distance(got, b.clean)
	_, err = fmt.Fprintf(table, "%s\t%T\t%d\t%.3f\t%.3f\t%.0f\t%.1f×\n", name, got[0], b.length, before, after, float64(len(got))/fast/1e6, slow/fast)
	return err
}

// fastest returns the least of a few timings, in seconds.
func fastest(work func()) float64 {
	best := math.Inf(1)
	for range 3 {
		start := time.Now()
		work()
		best = min(best, time.Since(start).Seconds())
	}
	return best
}

// distance returns the root mean square of |a − b|, and its largest real part.
func distance[T float64 | complex128](a, b []T) (rms, worst float64) {
	x, y := kernels.View[float64](a), kernels.View[float64](b)
	for i := range x {
		d := x[i] - y[i]
		rms, worst = rms+d*d, max(worst, math.Abs(d))
	}
	return math.Sqrt(rms / float64(len(a))), worst
}
