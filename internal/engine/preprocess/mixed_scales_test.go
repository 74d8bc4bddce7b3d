package preprocess

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func TestApplyRejectsBatchesOnDifferentScales(t *testing.T) {
	identity := func(count float64) float64 { return count }
	scaled := func(count float64) float64 { return count * math.Pi }
	logarithm := func(count float64) float64 { return math.Log2(count + 1.1) }
	negated := func(count float64) float64 { return -logarithm(count) }
	for _, c := range []struct {
		name        string
		first, rest func(count float64) float64
		step        string
		expected    string
	}{
		{"counts", identity, identity, Auto, ""},
		{"logarithms", logarithm, logarithm, Auto, ""},
		{"logarithms and counts", logarithm, identity, Auto, `"b0" holds logarithms, but "b1" holds raw counts`},
		{"linear values and counts", scaled, identity, "log2", `"b0" holds normalised linear values, but "b1" holds raw counts`},
		{"linear values and logarithms", scaled, logarithm, "center-batches", `but "b1" holds logarithms`},
		{"levels and ratios", logarithm, negated, Auto, `but "b1" holds centred values or log ratios`},
		{"levels and ratios, corrected", logarithm, negated, "center-batches", ""},
		{"two bases", func(count float64) float64 { return math.Log10(count + 1.1) }, logarithm, Auto, `"b0" holds values around`},
		{"as given", logarithm, identity, None, ""},
	} {
		rows := bulkModel.simulate(1)
		for _, row := range rows {
			for sample, count := range row {
				row[sample] = c.rest(count)
				if sample%3 == 0 {
					row[sample] = c.first(count)
				}
			}
		}
		m, options := rows.load(t, defaultConfig)
		err := Recipe{Steps: []string{c.step}}.Apply(t.Context(), m, options)
		if (err == nil) != (c.expected == "") || err != nil && !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s: got the error %v, expected %q", c.name, err, c.expected)
		}
	}
}

func TestAutoWhitensWideLogarithmsFully(t *testing.T) {
	for sampleCount, expected := range map[int]string{wideSampleCount: logarithmRecipe, wideSampleCount + 1: wideLogarithmRecipe} {
		m := simulateNormalValues(60, sampleCount, func(noise float64, _ int) float64 { return noise }).mustRunSteps(t, Auto)
		if actual := strings.Join(m.Steps, ","); actual != expected || m.AutoVersion != autoVersion {
			t.Errorf(
				"%d samples: got %s of version %d, expected %s of version %d",
				sampleCount,
				actual,
				m.AutoVersion,
				expected,
				autoVersion,
			)
		}
	}
}

func TestApplyRejectsSingleSamplesOnAnotherScale(t *testing.T) {
	const singleCount = 6
	rows := bulkModel.simulate(1)
	for _, row := range rows {
		for sample := singleCount; sample < len(row); sample++ {
			row[sample] = math.Log2(row[sample] + 1.1)
		}
	}
	m, options := rows.load(t, defaultConfig)
	m.Batches = slices.Repeat([]string{"table"}, len(m.Samples))
	copy(m.Batches, m.Samples[:singleCount])
	err := Recipe{Steps: []string{Auto}}.Apply(t.Context(), m, options)
	if err == nil || !strings.Contains(err.Error(), "different scales") {
		t.Errorf("got the error %v, expected one about different scales", err)
	}
}
