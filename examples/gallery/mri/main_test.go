package main

import "testing"

func TestErrorFalls(t *testing.T) {
	s := newScan(side)
	naive := s.zeroFilled()
	convex, err := reconstruct(s, l1, naive)
	if err != nil {
		t.Fatal(err)
	}
	sparser, err := reconstruct(s, lp, convex)
	if err != nil {
		t.Fatal(err)
	}
	if a, b, c := s.psnr(naive), s.psnr(convex), s.psnr(sparser); !(b > a+15 && c > b+4) {
		t.Errorf("PSNR is %.1f dB zero-filled, %.1f with ℓ1 and %.1f with ℓp", a, b, c)
	}
}
