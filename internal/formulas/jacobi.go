package formulas

import (
	"math"
	"slices"

	. "github.com/proxkernel/prox/templates"
)

// These are the vector operations of package jacobi, which has a small matrix in each lane.
var jacobiFamily = Family("jacobi", slices.Concat(
	[]Template{addProduct, measureMatrix, normalizeVector},
	field{1}.templates("Real"), field{2}.templates("Complex"),
)...)

const epsilon64 = 0x1p-52

var addProduct = float64Kernel("AddProduct", "sets dst to a·x + y, each of one row.", func(k *Kernel) {
	dst, a, x, y, at := k.Window("dst", Int(1)), k.Window("a", Int(1)), k.Window("x", Int(1)), k.Window("y", Int(1)), Int(0)
	dst.Set(at, MulAdd(a.At(at), x.At(at), y.At(at)))
})

// The rows of the status of a matrix. Package jacobi has the same order.
var (
	// negligible is the squared length at which a vector is rounding noise.
	negligible = Int(0)
	// active is 1 if a sweep may change the matrix, and moving if it needs another sweep.
	active, moving = Int(1), Int(2)
	// frobenius is the matrix's norm, and shift is positive and above every eigenvalue's modulus.
	frobenius, shift = Int(3), Int(4)
	statusRows       = Int(5)
)

var measureMatrix = float64Kernel("MeasureMatrix",
	"starts the status of the matrix x. Its norm is NaN unless it is 0 or from 2⁻¹⁸⁰ to 2¹⁸⁰, where fourth powers are safe.",
	func(k *Kernel) {
		status, x := k.Window("status", statusRows), k.Window("x", k.Len())
		squares, largest := k.Var(Const(0)), k.Var(Const(0))
		k.Each(func(i Index) {
			squares.Set(MulAdd(x.At(i), x.At(i), squares.Get()))
			largest.Set(Max(largest.Get(), Abs(x.At(i))))
		})
		sum := squares.Get()
		usual, norm := Between(sum, Const(0x1p-360), Const(0x1p360)), Sqrt(sum)
		status.Set(negligible, Mul(sum, epsilon64*epsilon64/8))
		status.Set(active, Select(usual, 1, 0))
		status.Set(moving, Const(0))
		status.Set(frobenius, Select(Either(usual, Equal(Add(sum, largest.Get()), 0)), norm, math.NaN()))
		status.Set(shift, Select(usual, Mul(norm, 1.0625), 1))
	})

var normalizeVector = float64Kernel("NormalizeVector",
	"sets length to that of x, and divides x by it. Both become 0 if x is negligible.",
	func(k *Kernel) {
		length, x, status := k.Window("length", Int(1)), k.Window("x", k.Len()), k.Window("status", statusRows)
		sum := k.Reduce(Const(0), func(sum Expr, i Index) Expr { return MulAdd(x.At(i), x.At(i), sum) })
		// The margin makes sure that what is kept has taken part in the rotations.
		kept, root := Greater(sum, Mul(2, status.At(negligible))), Sqrt(sum)
		inverse := Select(kept, Div(1, root), 0)
		length.Set(Int(0), Select(kept, root, 0))
		k.Each(func(i Index) { x.Set(i, Mul(x.At(i), inverse)) })
	})

// field is the real or the complex numbers, by the rows that one takes.
type field struct{ parts int }

// number is the real part and any imaginary part.
type number []Expr

func (f field) times(i Index) Index {
	if f.parts == 2 {
		return i.Add(i)
	}
	return i
}

// vector declares a window of Len numbers.
func (f field) vector(k *Kernel, name string) Array { return k.Window(name, f.times(k.Len())) }

func (f field) at(a Array, i Index) (z number) {
	for part := range f.parts {
		z = append(z, a.At(f.times(i).Plus(part)))
	}
	return z
}

func (f field) set(a Array, i Index, z number) {
	for part, v := range z {
		a.Set(f.times(i).Plus(part), v)
	}
}

func (z number) each(f func(Expr) Expr) (out number) {
	for _, v := range z {
		out = append(out, f(v))
	}
	return out
}

func (z number) scaled(c Expr) number { return z.each(func(v Expr) Expr { return Mul(c, v) }) }

// plus returns z + a·b.
func (z number) plus(a, b number) number {
	if len(z) == 1 {
		return number{MulAdd(a[0], b[0], z[0])}
	}
	return number{NegMulAdd(a[1], b[1], MulAdd(a[0], b[0], z[0])), MulAdd(a[1], b[0], MulAdd(a[0], b[1], z[1]))}
}

// minusConjugate returns z − conj(a)·b.
func (z number) minusConjugate(a, b number) number {
	if len(z) == 1 {
		return number{NegMulAdd(a[0], b[0], z[0])}
	}
	return number{NegMulAdd(a[1], b[1], NegMulAdd(a[0], b[0], z[0])), MulAdd(a[1], b[0], NegMulAdd(a[0], b[1], z[1]))}
}

// productSum is a running Σ x·conj(y). Each real product has its own sum, so that none waits for another.
type productSum []Var

func (f field) newProductSum(k *Kernel) (s productSum) {
	for range f.parts * f.parts {
		s = append(s, k.Var(Const(0)))
	}
	return s
}

func (s productSum) add(x, y number) {
	for i, sum := range s {
		sum.Set(MulAdd(x[i/2], y[i%2], sum.Get()))
	}
}

func (s productSum) total() number {
	if len(s) == 1 {
		return number{s[0].Get()}
	}
	return number{Add(s[0].Get(), s[3].Get()), Sub(s[2].Get(), s[1].Get())}
}

func (f field) dot(k *Kernel, x, y Array) number {
	sum := f.newProductSum(k)
	k.Each(func(i Index) { sum.add(f.at(x, i), f.at(y, i)) })
	return sum.total()
}

func (f field) templates(name string) []Template {
	return []Template{
		float64Kernel(name+"Dot", "sets dst to Σ x·conj(y).", func(k *Kernel) {
			dst, x, y := k.Window("dst", Int(f.parts)), f.vector(k, "x"), f.vector(k, "y")
			f.set(dst, Int(0), f.dot(k, x, y))
		}),
		float64Kernel(name+"Deflate", "sets r to Σ x·conj(q), and subtracts r·q from x: a step of Gram–Schmidt.", func(k *Kernel) {
			r, x, q := k.Window("r", Int(f.parts)), f.vector(k, "x"), f.vector(k, "q")
			along := f.dot(k, x, q)
			f.set(r, Int(0), along)
			minus := along.each(Neg)
			k.Each(func(i Index) { f.set(x, i, f.at(x, i).plus(minus, f.at(q, i))) })
		}),
		float64Kernel(name+"Angle", "finds the rotation that makes p and q orthogonal, with p the longer.", f.angle),
		float64Kernel(name+"Rotate", "sets p to c·p + s·q, and q to c·q − conj(s)·p, where the rotation is s and then c.", func(k *Kernel) {
			rotation, p, q := k.Window("rotation", Int(f.parts+1)), f.vector(k, "p"), f.vector(k, "q")
			s, c := f.at(rotation, Int(0)), rotation.At(Int(f.parts))
			k.Each(func(i Index) {
				u, v := f.at(p, i), f.at(q, i)
				f.set(p, i, u.scaled(c).plus(s, v))
				f.set(q, i, v.scaled(c).minusConjugate(s, u))
			})
		}),
	}
}

// angle diagonalises the Gram matrix [[pp, γ], [conj(γ), qq]]. With d = (pp − qq)/2, the
// tangent of the smaller of the two angles that do so is |γ|/(|d| + √(d² + |γ|²)).
func (f field) angle(k *Kernel) {
	rotation, p, q, status := k.Window("rotation", Int(f.parts+1)), f.vector(k, "p"), f.vector(k, "q"), k.Window("status", statusRows)
	first, second, cross := k.Var(Const(0)), k.Var(Const(0)), f.newProductSum(k)
	k.Each(func(i Index) {
		u, v := f.at(p, i), f.at(q, i)
		for part := range u {
			first.Set(MulAdd(u[part], u[part], first.Get()))
			second.Set(MulAdd(v[part], v[part], second.Get()))
		}
		cross.add(u, v)
	})
	pp, qq, gamma := first.Get(), second.Get(), cross.total()
	square, modulus := Mul(gamma[0], gamma[0]), Abs(gamma[0])
	if f.parts == 2 {
		square = MulAdd(gamma[1], gamma[1], square)
		modulus = Sqrt(square)
	}
	// A matrix that is not active gets the identity, so it does not depend on its neighbours.
	isActive, lengths := Greater(status.At(active), 0), Mul(pp, qq)
	turns := Both(Greater(square, Mul(lengths, 2*epsilon64*epsilon64)), Both(isActive, Greater(Min(pp, qq), status.At(negligible))))
	d := Mul(0.5, Sub(pp, qq))
	adjacent := Add(Abs(d), Sqrt(MulAdd(d, d, square)))
	hypotenuse := Sqrt(MulAdd(adjacent, adjacent, square))
	cos, sin := Select(turns, Div(adjacent, hypotenuse), 1), Select(turns, Div(modulus, hypotenuse), 0)
	exchanges := Both(isActive, Less(d, 0))
	size := Select(exchanges, cos, sin)
	s := number{CopySign(size, Select(turns, gamma[0], 1))}
	if f.parts == 2 {
		s = number{Select(turns, Div(gamma[0], modulus), 1), Select(turns, Div(gamma[1], modulus), 0)}.scaled(size)
	}
	// What a sweep leaves is of second order in its sines and in the cosines between the
	// vectors. So it is the last if all those are below √ε, even where singular values cluster.
	// But after an exchange some pair may not have met in this sweep.
	matters := Both(turns, Greater(square, Mul(Min(lengths, Mul(adjacent, adjacent)), epsilon64/4)))
	status.Set(moving, Select(Either(matters, exchanges), 1, status.At(moving)))
	f.set(rotation, Int(0), s)
	rotation.Set(Int(f.parts), Select(exchanges, sin, cos))
}
