package loss

import "math"

// Link is the name of the function that takes a mean to its linear predictor.
type Link string

// The links. Softmax is named for its inverse.
const (
	Identity Link = "identity"
	Log      Link = "log"
	Logit    Link = "logit"
	Probit   Link = "probit"
	Softmax  Link = "softmax"
)

var inverses = map[Link]func(eta float64) float64{
	Identity: func(eta float64) float64 { return eta },
	Log:      math.Exp,
	Logit:    func(eta float64) float64 { return 1 / (1 + math.Exp(-eta)) },
	Probit:   func(eta float64) float64 { return math.Erfc(-eta/math.Sqrt2) / 2 },
}

// Known reports whether l is one of the links.
func (l Link) Known() bool { return l == Softmax || inverses[l] != nil }

// Means overwrites the predictors of so many responses with their means. The link must be known.
func (l Link) Means(eta []float64, responses int) {
	if inverse := inverses[l]; inverse != nil {
		for i, v := range eta {
			eta[i] = inverse(v)
		}
		return
	}
	n := len(eta) / responses
	for i := range n {
		top, total := math.Inf(-1), 0.0
		for at := i; at < len(eta); at += n {
			top = max(top, eta[at])
		}
		for at := i; at < len(eta); at += n {
			eta[at] = math.Exp(eta[at] - top)
			total += eta[at]
		}
		for at := i; at < len(eta); at += n {
			eta[at] /= total
		}
	}
}
