package genefile

import (
	"slices"
	"testing"
)

func TestAppendTerms(t *testing.T) {
	for field, expected := range map[string][]string{
		"GO:1(InterPro)|GO:2(PANTHER)":             {"GO:1", "GO:2"},
		"GO:1^process^a, b`GO:2^process^c":         {"GO:1", "GO:2"},
		"P:GO:1; F:GO:2":                           {"GO:1", "GO:2"},
		"a, b [GO:1]; c [GO:2]":                    {"GO:1", "GO:2"},
		"['GO:1', 'GO:2']":                         {"GO:1", "GO:2"},
		"kinase (IPR000719); other [IPR000001]":    {"IPR000719", "IPR000001"},
		"PF00001.2^a^b; c^1-9`PF00002.1^d^e^3-8":   {"PF00001.2", "PF00002.1"},
		"PF00001;PF00002;":                         {"PF00001", "PF00002"},
		"PF00001 PF00002":                          {"PF00001", "PF00002"},
		"ko:K00001,ko:K00002":                      {"ko:K00001", "ko:K00002"},
		"00910, 01100":                             {"00910", "01100"},
		"1.1.1.1, 2.7.1.-":                         {"1.1.1.1", "2.7.1.-"},
		"Pkinase,Pkinase_Tyr":                      {"Pkinase", "Pkinase_Tyr"},
		"cold stress|heat stress":                  {"cold stress", "heat stress"},
		"Glycine, serine and threonine metabolism": {"Glycine, serine and threonine metabolism"},
		"1,4-alpha-glucan":                         {"1,4-alpha-glucan"},
		"ALGO:1":                                   {"ALGO:1"},
		"GO_0000001, go:0000002":                   {"GO:0000001", "GO:0000002"},
		"['ko00010', 'a, b c']":                    {"ko00010", "a, b c"},
		`c("ko00010", "ko00020")`:                  {"ko00010", "ko00020"},
		"{ko00010,ko00020}":                        {"ko00010", "ko00020"},
		"ko00010；ko00020":                          {"ko00010", "ko00020"},
		"[]":                                       nil,
		"character(0)":                             nil,
		"--":                                       nil,
		"-":                                        nil,
	} {
		if actual := AppendTerms(nil, field); !slices.Equal(actual, expected) {
			t.Errorf("%q has the terms %q, expected %q", field, actual, expected)
		}
	}
}

func TestSplitGeneList(t *testing.T) {
	for field, expected := range map[string][]string{
		"AT1G01010":           {"AT1G01010"},
		"AT1G01010;AT1G01020": {"AT1G01010", "AT1G01020"},
		"A /// B":             {"A", "B"},
		"A, B|C":              {"A", "B", "C"},
		"780;21":              {"780", "21"},
		"RN7SK;7SK":           {"RN7SK", "7SK"},
		"PIP1;2":              {"PIP1;2"},
		"CYCD3;1 /// PIP2;1A": {"CYCD3;1", "PIP2;1A"},
		"HLA-A":               {"HLA-A"},
		"A /// ---":           {"A"},
		"":                    nil,
		"-":                   nil,
		".":                   nil,
		"N/A":                 nil,
		"None":                nil,
		"no_match":            nil,
	} {
		if actual := SplitGeneList(field); !slices.Equal(actual, expected) {
			t.Errorf("%q lists %q, expected %q", field, actual, expected)
		}
	}
}
