// Package scaling guards arithmetic against overflow and underflow.
package scaling
