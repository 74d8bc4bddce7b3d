package browse

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Link is a template for the address of another site's page about a gene or a term.
type Link struct {
	Name string `json:"name"`
	// Template is an http or https URL with {gene} or {symbol}, or else with {term}.
	Template string `json:"template"`
}

var (
	placeholderPattern = regexp.MustCompile(`\{(gene|symbol|term)\}`)
	namedLinkPattern   = regexp.MustCompile(`^([^=/:]+)=(.*)$`)
)

// ParseLink parses "NAME=URL" or "URL". The default name is the host.
func ParseLink(text string) (Link, error) {
	link := Link{Template: text}
	if match := namedLinkPattern.FindStringSubmatch(text); match != nil {
		link = Link{match[1], match[2]}
	}
	// A placeholder in the host would let a data file select the site.
	address, err := url.Parse(link.Template)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return link, fmt.Errorf("expected an http or https URL with a fixed host, got %q", link.Template)
	}
	link.Name = cmp.Or(strings.TrimSpace(link.Name), address.Host)
	withoutTerm := strings.ReplaceAll(link.Template, "{term}", "")
	hasTerm := withoutTerm != link.Template
	if hasTerm == placeholderPattern.MatchString(withoutTerm) ||
		strings.ContainsAny(placeholderPattern.ReplaceAllString(link.Template, ""), "{}") {
		return link, fmt.Errorf("the URL must have {gene} or {symbol}, or else {term}, and no other braces; got %q", link.Template)
	}
	return link, nil
}
