package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/proxkernel/prox/kernels"
)

func TestEveryOperatorLowersTheError(t *testing.T) {
	var out strings.Builder
	if err := run(&out, 16); err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile(`(0\.\d{3}) +(0\.\d{3}) `).FindAllStringSubmatch(out.String(), -1)
	if len(rows) != 6 || !strings.Contains(out.String(), kernels.Target()) {
		t.Fatalf("want the target and six rows in\n%s", &out)
	}
	for _, row := range rows {
		if row[2] >= row[1] {
			t.Errorf("the error went from %s to %s", row[1], row[2])
		}
	}
}
