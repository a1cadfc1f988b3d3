package regress

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strconv"

	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/solve"
)

// formatVersion is that of the JSON which docs/regression.md describes. A change that an older
// reader would misread takes a new one, and testdata keeps a file of each.
const formatVersion = 1

// header starts each saved object. The first release wrote none.
type header struct {
	Format  string
	Version int
}

const (
	resultFormat     = "regress.Result"
	pathFormat       = "regress.Path"
	validationFormat = "regress.Validation"
)

// The saved types fix the format, so that it does not change with the fields of the public ones.
type (
	savedResult struct {
		header
		Link                                Link
		Features                            int
		Coefficients, Intercepts            numbers
		Checksum                            *uint32
		Termination                         termination
		Deviance, NullDeviance              number
		Updates, Evaluations                int
		Objective, Mapping, Step, Tolerance number
		CertifiedError, TotalError          number
		Certificate                         *savedCertificate
		Screening                           Screening
	}
	savedCertificate struct {
		Dual               numbers
		DualObjective, Gap number
	}
	savedPath struct {
		header
		Points    int
		Strengths numbers
		Fits      []*Result
	}
	savedValidation struct {
		header
		Path                                   *Path
		Loss, StandardError, Score, ScoreError numbers
		ScoreName                              string
		Best, Simplest                         *int
		Unconverged                            int
		Labels                                 []int
		Predictions                            []numbers
	}
)

// MarshalJSON saves the result, so that it predicts the same bits when it is read back.
func (r Result) MarshalJSON() ([]byte, error) {
	features, err := r.check()
	if err != nil {
		return nil, wrap(err)
	}
	saved := savedResult{
		header: header{resultFormat, formatVersion}, Link: r.Link, Features: features,
		Coefficients: r.Coefficients, Intercepts: r.Intercepts, Checksum: new(r.checksum()),
		Termination: termination(r.Termination), Deviance: number(r.Deviance), NullDeviance: number(r.NullDeviance),
		Updates: r.Updates, Evaluations: r.Evaluations,
		Objective: number(r.Objective), Mapping: number(r.Mapping), Step: number(r.Step), Tolerance: number(r.Tolerance),
		CertifiedError: number(r.CertifiedError), TotalError: number(r.TotalError), Screening: r.Screening,
	}
	if c := r.Certificate; c != nil {
		saved.Certificate = &savedCertificate{c.Dual, number(c.DualObjective), number(c.Gap)}
	}
	return json.Marshal(saved)
}

// UnmarshalJSON reads a result of this release or an earlier one. An error leaves r as it was.
func (r *Result) UnmarshalJSON(data []byte) error {
	return load(r, data, resultFormat, func(s *savedResult) (*Result, error) {
		read := &Result{
			Link: s.Link, Coefficients: s.Coefficients, Intercepts: s.Intercepts, Termination: Termination(s.Termination),
			Deviance: float64(s.Deviance), NullDeviance: float64(s.NullDeviance), Screening: s.Screening,
			Progress: solve.Progress{
				Updates: s.Updates, Evaluations: s.Evaluations,
				Objective: float64(s.Objective), Mapping: float64(s.Mapping), Step: float64(s.Step), Tolerance: float64(s.Tolerance),
				CertifiedError: float64(s.CertifiedError), TotalError: float64(s.TotalError),
			},
		}
		if c := s.Certificate; c != nil {
			read.Certificate = &Certificate{c.Dual, float64(c.DualObjective), float64(c.Gap)}
		}
		switch features, err := read.check(); {
		case err != nil:
			return nil, err
		case s.Version == 0 && (s.Link != "" || s.Checksum != nil):
			return nil, errors.New("it has no Version")
		case s.Version == 0:
			read.Deviance, read.NullDeviance = math.NaN(), math.NaN()
		case features != s.Features:
			return nil, fmt.Errorf("it has %d coefficients, want %d for each of %d responses", len(s.Coefficients), s.Features, len(s.Intercepts))
		case s.Checksum != nil && *s.Checksum != read.checksum():
			return nil, errors.New("its Link, Coefficients and Intercepts do not match its Checksum")
		}
		return read, nil
	})
}

// check returns the number of features of a model that is fit to be saved or used.
func (r *Result) check() (features int, err error) {
	switch features, err = r.features(); {
	case err != nil || features == 0:
		return 0, fmt.Errorf("it has %d coefficients for %d intercepts", len(r.Coefficients), len(r.Intercepts))
	case array.FirstNonFinite(r.Coefficients) >= 0 || array.FirstNonFinite(r.Intercepts) >= 0:
		return 0, errors.New("it has a coefficient or an intercept that is not finite")
	case r.Link != "" && !r.Link.Known():
		return 0, fmt.Errorf("it has the unknown Link %q", r.Link)
	case r.Screening.Zero != nil && len(r.Screening.Zero) != len(r.Coefficients):
		return 0, fmt.Errorf("it has %d marks of screening for %d coefficients", len(r.Screening.Zero), len(r.Coefficients))
	}
	return features, nil
}

// checksum covers all that a prediction depends on.
func (r *Result) checksum() uint32 {
	content := []byte(r.Link)
	for _, v := range slices.Concat(r.Coefficients, r.Intercepts) {
		if v == 0 { // other programs may drop the sign of −0
			v = 0
		}
		content = binary.LittleEndian.AppendUint64(content, math.Float64bits(v))
	}
	return crc32.ChecksumIEEE(content)
}

// MarshalJSON saves the path without its Penalties, which may be of any type.
func (p Path) MarshalJSON() ([]byte, error) {
	if err := p.check(); err != nil {
		return nil, wrap(err)
	}
	return json.Marshal(savedPath{header{pathFormat, formatVersion}, len(p.Fits), p.Strengths, p.Fits})
}

// UnmarshalJSON reads a path. An error leaves p as it was.
func (p *Path) UnmarshalJSON(data []byte) error {
	return load(p, data, pathFormat, func(s *savedPath) (*Path, error) {
		if s.Version == 0 && s.Fits == nil || s.Version > 0 && s.Points != len(s.Fits) {
			return nil, fmt.Errorf("it has %d fits for %d points", len(s.Fits), s.Points)
		}
		read := &Path{Fits: s.Fits, Strengths: s.Strengths}
		return read, read.check()
	})
}

func (p *Path) check() error {
	if p.Strengths != nil && len(p.Strengths) != len(p.Fits) {
		return fmt.Errorf("it has %d strengths for %d fits", len(p.Strengths), len(p.Fits))
	}
	if i := slices.IndexFunc(p.Strengths, func(s float64) bool { return s < 0 || !array.Finite(s) }); i >= 0 {
		return fmt.Errorf("point %d has the strength %v", i, p.Strengths[i])
	}
	for i, fit := range p.Fits {
		if fit == nil {
			return fmt.Errorf("point %d has no fit", i)
		}
		if first := p.Fits[0]; len(fit.Coefficients) != len(first.Coefficients) || len(fit.Intercepts) != len(first.Intercepts) {
			return fmt.Errorf("the fits at points 0 and %d differ in size", i)
		}
	}
	return nil
}

// MarshalJSON saves the validation with its path.
func (v Validation) MarshalJSON() ([]byte, error) {
	if err := v.check(); err != nil {
		return nil, wrap(err)
	}
	saved := savedValidation{
		header: header{validationFormat, formatVersion}, Path: v.Path,
		Loss: v.Loss, StandardError: v.StandardError, Score: v.Score, ScoreError: v.ScoreError, ScoreName: v.ScoreName,
		Best: &v.Best, Simplest: &v.Simplest, Unconverged: v.Unconverged, Labels: v.Labels,
	}
	for _, means := range v.Predictions {
		saved.Predictions = append(saved.Predictions, means)
	}
	return json.Marshal(saved)
}

// UnmarshalJSON reads a validation. An error leaves v as it was.
func (v *Validation) UnmarshalJSON(data []byte) error {
	return load(v, data, validationFormat, func(s *savedValidation) (*Validation, error) {
		if s.Best == nil || s.Simplest == nil {
			return nil, errors.New("it lacks Best or Simplest")
		}
		read := &Validation{
			Path: s.Path, Loss: s.Loss, StandardError: s.StandardError, Score: s.Score, ScoreError: s.ScoreError, ScoreName: s.ScoreName,
			Best: *s.Best, Simplest: *s.Simplest, Unconverged: s.Unconverged, Labels: s.Labels,
		}
		for _, means := range s.Predictions {
			read.Predictions = append(read.Predictions, means)
		}
		if s.Version == 0 { // the fields of the path lay beside the others
			if err := json.Unmarshal(data, &read.Path); err != nil {
				return nil, err
			}
		}
		return read, read.check()
	})
}

func (v *Validation) check() error {
	if v.Path == nil {
		return errors.New("it has no path")
	}
	if err := v.Path.check(); err != nil {
		return err
	}
	switch points := len(v.Fits); {
	case len(v.Loss) != points || len(v.StandardError) != points:
		return fmt.Errorf("it has %d losses and %d standard errors for %d points", len(v.Loss), len(v.StandardError), points)
	case len(v.Score) != len(v.ScoreError) || v.Score != nil && len(v.Score) != points:
		return fmt.Errorf("it has %d scores and %d errors of them for %d points", len(v.Score), len(v.ScoreError), points)
	case min(v.Best, v.Simplest) < 0 || max(v.Best, v.Simplest) >= points:
		return fmt.Errorf("its Best and Simplest are %d and %d, of %d points", v.Best, v.Simplest, points)
	case v.Predictions != nil && len(v.Predictions) != points,
		slices.ContainsFunc(v.Predictions, func(means []float64) bool { return len(means) != len(v.Labels)*len(v.Fits[0].Intercepts) }):
		return fmt.Errorf("its predictions are not those of %d samples at %d points", len(v.Labels), points)
	}
	return nil
}

// errNewer marks what is not damaged, but needs a later release.
var errNewer = errors.New("upgrade this library")

// load decodes data in the saved form of a format, and sets dst to what convert makes of that.
func load[T, Saved any](dst *T, data []byte, format string, convert func(*Saved) (*T, error)) error {
	if string(bytes.TrimSpace(data)) == "null" {
		return nil // by the convention of encoding/json
	}
	// The header is read alone, since the rest of a newer format may not decode.
	var h header
	err := json.Unmarshal(data, &h)
	switch {
	case err != nil || h == header{}:
	case h.Version > formatVersion:
		return fmt.Errorf("regress: the saved %s has version %d, which is newer than %d: %w", format, h.Version, formatVersion, errNewer)
	case h.Format != format:
		return fmt.Errorf("regress: the JSON has the Format %q, want %q", h.Format, format)
	case h.Version < 1:
		err = fmt.Errorf("its Version is %d", h.Version)
	}
	var (
		saved Saved
		read  *T
	)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err == nil {
		read, err = convert(&saved)
	}
	switch {
	case errors.Is(err, errNewer):
		return err
	case err != nil:
		return fmt.Errorf("regress: the saved %s is damaged: %w", format, err)
	}
	*dst = *read
	return nil
}

// number is a float64 that is saved as "NaN", "+Inf" or "-Inf" if it is not finite.
type number float64

func (n number) appendJSON(dst []byte) []byte {
	if !array.Finite(float64(n)) {
		return strconv.AppendQuote(dst, fmt.Sprint(float64(n)))
	}
	return strconv.AppendFloat(dst, float64(n), 'g', -1, 64)
}

func (n number) MarshalJSON() ([]byte, error) { return n.appendJSON(nil), nil }

func (n *number) UnmarshalJSON(data []byte) error {
	text := string(data)
	if text == `"NaN"` || text == `"+Inf"` || text == `"-Inf"` {
		text = text[1 : len(text)-1]
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fmt.Errorf("%.40s is not a number", text)
	}
	*n = number(v)
	return nil
}

// numbers is a slice of them.
type numbers []float64

func (x numbers) MarshalJSON() ([]byte, error) {
	if x == nil {
		return []byte("null"), nil
	}
	text := []byte{'['}
	for _, v := range x {
		text = append(number(v).appendJSON(text), ',')
	}
	return append(bytes.TrimSuffix(text, []byte{','}), ']'), nil
}

func (x *numbers) UnmarshalJSON(data []byte) error {
	var read []number
	if err := json.Unmarshal(data, &read); err != nil || read == nil {
		return err
	}
	*x = make(numbers, len(read))
	for i, v := range read {
		(*x)[i] = float64(v)
	}
	return nil
}

// termination is saved by its name. The first release wrote its number.
type termination Termination

func (t termination) MarshalJSON() ([]byte, error) { return json.Marshal(Termination(t).String()) }

func (t *termination) UnmarshalJSON(data []byte) error {
	for _, known := range []Termination{solve.Failed, Converged, UpdateLimit, Stopped, Stalled, Separated} {
		if text := string(data); text == strconv.Quote(known.String()) || text == strconv.Itoa(int(known)) {
			*t = termination(known)
			return nil
		}
	}
	return fmt.Errorf("%.40s is not a termination", data)
}
