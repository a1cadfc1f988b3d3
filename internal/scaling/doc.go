// Package scaling guards arithmetic against overflow and underflow. All of it rests on
// scaling by powers of two, which is exact:
//
//   - [Wide] is a number with an exponent of any size;
//   - [Multiply] multiplies a vector by such a number;
//   - [Norm] and [Inner] try a plain sum, and scale only if that was not safe;
//   - [Load] gives a sort or a scan its point in float64, scaled to where its sums are safe.
package scaling
