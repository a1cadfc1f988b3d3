package tv

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
)

// signal returns a sum of slopes, waves, steps, a random walk and noise, each of a random size or none.
func signal(r *rand.Rand, n int) []float64 {
	size := func() float64 { return float64(r.IntN(2)) * math.Pow(10, -4*r.Float64()) }
	slope, wave, step, walk, noise := size()*r.NormFloat64()/30, size(), size(), size()/10, size()/10
	period, base := math.Pow(10, 0.5+2*r.Float64()), []float64{0, 0, 1, 1e9}[r.IntN(4)]
	x, level := make([]float64, n), 0.0
	for i := range x {
		if level += walk * r.NormFloat64(); r.IntN(200) == 0 {
			level += step * r.NormFloat64()
		}
		x[i] = base + slope*float64(i) + wave*math.Sin(float64(i)/period) + level + noise*r.NormFloat64()
	}
	if r.IntN(4) == 0 {
		x[r.IntN(n)] = math.Copysign(math.Pow(10, 30*r.Float64()), r.NormFloat64())
	}
	return x
}

func around(r *rand.Rand, n int, centre float64) []float64 {
	values := make([]float64, n)
	decades := []float64{0.001, 1, 1.5}[r.IntN(3)]
	for i := range values {
		values[i] = centre * math.Pow(10, decades*(2*r.Float64()-1))
	}
	return values
}

// The taut string shares no decision with scans, tables and staircases, and the suite holds it
// to exact answers.
func TestSolveAgreesWithTheTautString(t *testing.T) {
	trials := 1500
	if testing.Short() {
		trials = 100
	}
	testkit.EachTarget(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for trial := range trials {
			n := 2 + r.IntN(1500)
			p := problem{x: signal(r, n), uniform: math.Pow(10, 5*r.Float64()-3), conjugate: trial%2 == 1}
			if r.IntN(5) == 0 {
				p.metric = around(r, n, 1)
			}
			if r.IntN(5) == 0 {
				p.strengths = around(r, n-1, p.uniform)
				p.strengths[r.IntN(n-1)] *= []float64{0, 1, 1e9}[r.IntN(3)]
			}
			checkAgainstTautString(t, fmt.Sprint("trial ", trial), &p)
		}
	})
}

func checkAgainstTautString(t *testing.T, what string, p *problem) {
	t.Helper()
	got, want := make([]float64, len(p.x)), make([]float64, len(p.x))
	p.solve(got)
	p.tautString(want, 0, 0)
	for i := range want {
		size := math.Abs(want[i]) + p.uniform/vec.At(p.metric, i)
		if !(math.Abs(got[i]-want[i]) <= 0x1p-46*size) {
			t.Fatalf("%s: element %d of %d is %v, want %v", what, i, len(want), got[i], want[i])
		}
	}
	if dual := *p; p.conjugate {
		if dual.x = got; !dual.inDual(vec.SumError[float64](len(got)), 0) {
			t.Fatalf("%s: the conjugate prox is outside its domain", what)
		}
	}
}

func TestSmoothSignalsNeedLittleMemory(t *testing.T) {
	const n = 1 << 18
	x, z := make([]float64, n), make([]float64, n)
	for i := range x {
		x[i] = math.Sin(20 * float64(i) / n)
	}
	p := problem{x: x, uniform: 0.5}
	for name, solve := range map[string]func(){"solve": func() { p.solve(z) }, "tautString": func() { p.tautString(z, 0, 0) }} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		solve()
		runtime.ReadMemStats(&after)
		if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 2*8*n {
			t.Errorf("%s allocates %d bytes for %d elements", name, bytes, n)
		}
	}
}
