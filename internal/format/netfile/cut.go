package netfile

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/option"
)

// CheckCut returns an error if the cut is invalid for a network with scoring.
func CheckCut(c network.Cut, scoring network.Scoring) error {
	switch {
	case c.MaxRank != 0 && !(c.MaxRank >= 1):
		return option.Errorf("{MaxRank} must be at least 1; got %v", c.MaxRank)
	case c.MaxRank != 0 && !scoring.LowerIsBetter:
		return option.Errorf("{MaxRank} needs a network ranked by HRR or MR; use {MinValue} or {Top}")
	case c.MinValue != nil && !(math.Abs(*c.MinValue) <= math.MaxFloat32):
		return option.Errorf("{MinValue} must be a finite number; got %v", *c.MinValue)
	case c.Top != "":
		_, err := ParseAmount(string(c.Top))
		return err
	}
	return nil
}

// NewAmount returns the Amount of n edges.
func NewAmount(n int64) network.Amount { return network.Amount(fmt.Sprint(n)) }

var amountPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)((?:[eE]\+?\d\d?)?)([kKmMgG%]?)$`)

// ParseAmount returns text as an Amount, or an error unless it is a positive integer count or a
// percentage up to 100.
func ParseAmount(text string) (network.Amount, error) {
	number, isFraction := parseAmountNumber(network.Amount(text))
	switch {
	case number == nil || number.Sign() == 0:
	case isFraction && number.Cmp(big.NewRat(1, 1)) <= 0, !isFraction && number.IsInt() && number.Num().IsInt64():
		return network.Amount(text), nil
	}
	return "", fmt.Errorf("%q is not a number of edges such as 250000 or 10M, or a percentage up to 100%% such as 5%%", text)
}

// parseAmountNumber returns the amount as an exact rational, so that 29% of 100 is 29, or nil if it is
// malformed.
func parseAmountNumber(a network.Amount) (number *big.Rat, isFraction bool) {
	parts := amountPattern.FindStringSubmatch(string(a))
	if parts == nil {
		return nil, false
	}
	number, _ = new(big.Rat).SetString(parts[1] + parts[2])
	factors := map[string]string{"": "1", "k": "1e3", "m": "1e6", "g": "1e9", "%": "0.01"}
	unit, _ := new(big.Rat).SetString(factors[strings.ToLower(parts[3])])
	return number.Mul(number, unit), parts[3] == "%"
}

// ResolveAmount returns the number of edges in a valid amount. A percentage applies to total, and is rounded
// down.
func ResolveAmount(a network.Amount, total int64) int64 {
	number, isFraction := parseAmountNumber(a)
	if isFraction {
		number.Mul(number, big.NewRat(total, 1))
	}
	return new(big.Int).Quo(number.Num(), number.Denom()).Int64()
}
