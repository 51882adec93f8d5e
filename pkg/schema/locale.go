package schema

import (
	"slices"
	"strings"
)

const groupingSpaces = " \u00a0\u202f"

// locales lists how numbers are written. A region is listed only if it writes them as its language
// does: de-CH and es-MX have a decimal point, and en-IN does not group in threes.
var locales = []struct{ decimalMark, groupMarks, tags string }{
	{".", ",", "en en-au en-ca en-gb en-hk en-ie en-ke en-my en-ng en-nz en-ph en-sg en-us ja ja-jp zh zh-cn zh-hk zh-mo zh-sg zh-tw"},
	{",", ".", "de de-be de-de de-lu es es-ar es-bo es-cl es-co es-ec es-es es-py es-uy es-ve it it-it it-sm nl nl-be nl-nl pt pt-br"},
	{",", groupingSpaces, "fr fr-be fr-ca fr-fr pl pl-pl ru ru-by ru-kz ru-ru ru-ua sv sv-fi sv-se"},
	{",", "." + groupingSpaces, "de-at pt-pt"},
}

func (r *optionsReader) readLocale(name string) {
	tag := strings.ReplaceAll(strings.ToLower(r.trimmed(name)), "_", "-")
	for _, locale := range locales {
		if slices.Contains(strings.Fields(locale.tags), tag) {
			r.CSV.DecimalMark, r.CSV.GroupMarks = locale.decimalMark, locale.groupMarks
			return
		}
	}
	r.fail(name, "%.80q is not one whose numbers can be read; give one that writes them as the file does: "+
		"en, zh or ja for 1,234.5; de, es, it, nl or pt for 1.234,5; fr, pl, ru or sv for 1 234,5", r.given[name])
}
