package preprocess

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
)

// parameter declares the argument that follows "=" in a step's text.
type parameter struct {
	// defaultValue is empty if the argument is required. Help then shows placeholder.
	defaultValue, placeholder string
	// parse returns an error whose message is a noun phrase for the valid arguments.
	parse func(text string) (argument, error)
	// describe, if not nil, formats the argument for Step.Description.
	describe func(text string) string
}

// argument is the parsed value of a parameter.
type argument struct {
	number float64
	// sampleCount is a number of samples, or a percentage of them if isPercentage is set.
	sampleCount  float64
	isPercentage bool
	// columns names columns of the sample sheet.
	columns []string
}

// newRangeParameter declares a number in [low, high]. expected describes that range in an error.
func newRangeParameter(defaultValue string, low, high float64, expected string) *parameter {
	return &parameter{defaultValue: defaultValue, parse: func(text string) (argument, error) {
		number, ok := parseNumberInRange(text, low, high)
		if !ok {
			return argument{}, errors.New(expected)
		}
		return argument{number: number}, nil
	}}
}

func newPositiveParameter(defaultValue string) *parameter {
	return newRangeParameter(defaultValue, math.SmallestNonzeroFloat64, math.MaxFloat64, "a positive number")
}

func newPercentageParameter(defaultValue string) *parameter {
	return newRangeParameter(defaultValue, 0, 100, "a percentage from 0 to 100")
}

func parseNumberInRange(text string, low, high float64) (number float64, ok bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && low <= number && number <= high
}

func parsePositiveInteger(text string) (argument, error) {
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil || number < 1 {
		return argument{}, errors.New("a positive integer")
	}
	return argument{number: float64(number)}, nil
}

// parseLevelAndSamples parses "LEVEL", "LEVEL:COUNT" or "LEVEL:PERCENTAGE%". The default count is 1.
func parseLevelAndSamples(text string) (argument, error) {
	levelText, samplesText, hasSamples := strings.Cut(text, ":")
	if !hasSamples {
		samplesText = "1"
	}
	samplesText, isPercentage := strings.CutSuffix(samplesText, "%")
	parseSamples := parsePositiveInteger
	if isPercentage {
		parseSamples = newRangeParameter("", math.SmallestNonzeroFloat64, 100, "a percentage").parse
	}
	level, isValidLevel := parseNumberInRange(levelText, -math.MaxFloat64, math.MaxFloat64)
	samples, err := parseSamples(samplesText)
	if !isValidLevel || err != nil {
		return argument{}, errors.New("a level and an optional number of samples, such as 5, 5:3 or 5:20%")
	}
	return argument{number: level, sampleCount: samples.number, isPercentage: isPercentage}, nil
}

func describeLevelAndSamples(text string) string {
	level, samples, _ := strings.Cut(text, ":")
	return level + " in at least " + cmp.Or(samples, "1") + " of the samples"
}
