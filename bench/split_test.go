package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// denoising is ½‖x − noisy‖² + 0.1·TV(x).
type denoising struct {
	shape []int
	noisy []float64
}

const denoisingWeight = 0.1

// newDenoising returns nested balls on a ramp, with values from 0 to 1, plus noise of deviation 0.1.
func newDenoising(side, dimensions int) (d denoising) {
	n := 1
	for range dimensions {
		d.shape, n = append(d.shape, side), n*side
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		square := 0.0
		for rest, k := i, 0; k < dimensions; rest, k = rest/side, k+1 {
			square += math.Pow(float64(rest%side)/float64(side)-0.45, 2)
		}
		clean := 0.25*max(3-math.Floor(7*math.Sqrt(square)), 0) + 0.25*float64(i)/float64(n)
		d.noisy = append(d.noisy, clean+0.1*random.NormFloat64())
	}
	return d
}

func (d denoising) String() string {
	return strconv.Itoa(d.shape[0]) + map[int]string{2: "²", 3: "³"}[len(d.shape)]
}

func (d denoising) solve(b *testing.B, workers int, settings solve.Settings) solve.Result[float64] {
	result, err := solve.Split(b.Context(), solve.Composite[float64]{
		Space: space.Euclidean[float64](len(d.noisy)),
		Terms: []solve.Term[float64]{
			{F: prox.Translate(penalty.SquaredL2{}, d.noisy)},
			{F: prox.Scale(denoisingWeight, penalty.GroupL2{Groups: penalty.Planes(len(d.shape))}), A: linear.Gradient[float64](d.shape...)},
		},
		Workers: workers,
	}, d.noisy, settings)
	failOn(b, err)
	return result
}

// timeUpdates reports the time of a whole run, with its setup and stopping tests, for each of its updates.
func (d denoising) timeUpdates(b *testing.B, workers int) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
	settings, updates := solve.Settings{}, 0
	if testing.Short() {
		settings.MaxUpdates = 2
	}
	for b.Loop() {
		updates += d.solve(b, workers, settings).Updates
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(updates), "ns/op")
}

func BenchmarkVersusVariationUpdate(b *testing.B) {
	for _, side := range []int{512, 2048} {
		b.Run(fmt.Sprintf("row=%d²", side), func(b *testing.B) {
			d := newDenoising(side, 2)
			b.Run("impl=prox", func(b *testing.B) { d.timeUpdates(b, 1) })
			b.Run("impl=prototype", func(b *testing.B) { d.ask(b, "prototype", 0) })
		})
	}
}

func BenchmarkSplitWorkers(b *testing.B) {
	d := newDenoising(2048, 2)
	for workers := 1; workers <= 2; workers++ {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) { d.timeUpdates(b, workers) })
	}
}

// objective is computed with no code of the library's.
func (d denoising) objective(x []float64) (sum float64) {
	for i, v := range x {
		square, stride := 0.0, len(x)
		for _, length := range d.shape {
			if stride /= length; i/stride%length < length-1 {
				square += (x[i+stride] - v) * (x[i+stride] - v)
			}
		}
		sum += (v-d.noisy[i])*(v-d.noisy[i])/2 + denoisingWeight*math.Sqrt(square)
	}
	return sum
}

func (d denoising) ask(b *testing.B, peer string, target float64) []float64 {
	args := []any{peer, denoisingWeight, target}
	for _, length := range d.shape {
		args = append(args, length)
	}
	return askPeer(b, "variation.py", arrays{"noisy": d.noisy}, args...)
}

func BenchmarkVersusDenoising(b *testing.B) {
	for _, size := range [][2]int{{512, 2}, {64, 3}} {
		if testing.Short() {
			size[0] /= 8
		}
		d := newDenoising(size[0], size[1])
		b.Run("row="+d.String(), func(b *testing.B) {
			reference := d.solve(b, 1, solve.Settings{})
			target := (reference.Objective - reference.Gap) * (1 + 1e-4)
			check := func(b *testing.B, x []float64) {
				if objective := d.objective(x); !(objective <= target*(1+1e-6) && objective >= reference.Objective-reference.Gap) {
					b.Fatalf("the objective is %v, want %v to 1e-4", objective, reference.Objective)
				}
			}
			b.Run("impl=prox", func(b *testing.B) {
				var x []float64
				for b.Loop() {
					x = d.solve(b, 1, solve.Settings{Tolerance: 1e-4}).X
				}
				check(b, x)
			})
			for _, peer := range []string{"scikit-image", "JAX"} {
				b.Run("impl="+peer, func(b *testing.B) { check(b, d.ask(b, peer, target)) })
			}
		})
	}
}
