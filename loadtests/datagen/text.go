package datagen

import (
	"strconv"
	"strings"
	"time"
)

// The shapes in this file are mostly text. Each is about 300 MB at full size.

var prefixes = Shape{
	Name:  "prefixes",
	About: "requests keyed by URLs that share their first 50 to 80 bytes",
	Rows:  2_400_000,
	Columns: []Column{
		{"url", "STRING"}, {"requested_at", "TIMESTAMP"}, {"status", "SMALLINT"}, {"bytes_sent", "INT"},
	},
	SortColumns: []string{"url"},
	start: func(r random, _ Spec) rowFunc {
		const site = "https://static.example.com/assets/catalogue/images/"
		folders := distinct(200, func() string { return r.word(3) + "/" + r.word(4) + "/original/item-" })
		folder := r.popular(len(folders))
		statuses := strings.Fields("200 200 200 200 200 200 200 304 304 404")
		return func(out *record, _ int64) {
			out.plain(site, folders[folder()], strconv.Itoa(r.IntN(1_000_000)), ".jpg")
			out.time(r.instant(), time.DateTime)
			out.plain(r.pick(statuses))
			out.int(int64(r.ExpFloat64() * 90_000))
		}
	},
}

var nonASCII = Shape{
	Name:  "nonascii",
	About: "customers written in Chinese, Japanese, Cyrillic, Arabic and accented Latin letters",
	Rows:  2_400_000,
	Columns: []Column{
		{"customer_id", "BIGINT"}, {"city", "STRING"}, {"name", "STRING"}, {"note", "STRING"}, {"points", "INT"},
	},
	SortColumns: []string{"city", "name"},
	start: func(r random, _ Spec) rowFunc {
		scripts := []script{
			newScript(r, "", "王 李 张 刘 陈 杨 黄 赵 周 吴 山 水 东 西 南 北 海 江 安 平 明 华 文 国 新 长 春 林 金 天"),
			newScript(r, "", "あ い う か き く さ し た ち な に は ま み や ら り わ ん 田 中 本 川 村 カ メ ラ ト ス"),
			newScript(r, " ", "ка ли но ва ми ро се ту да же зо пе ры ша ю ск ов ин град бор"),
			newScript(r, " ", "ال مح سا بن كر نو ري دي فا طم حس ين عب جم ها ود"),
			newScript(r, " ", "mü ller jo sé fran çois sø ren łu kasz ño ğlu ře ka nguy ễn ån gel"),
		}
		return func(out *record, i int64) {
			s := scripts[r.IntN(len(scripts))]
			out.int(i + 1)
			out.plain(r.pick(s.cities))
			out.plain(r.join(s.words, 2, s.space))
			out.plain(r.join(s.words, r.between(2, 12), s.space))
			out.int(r.between(0, 50_000))
		}
	},
}

// script is the vocabulary of one writing system.
type script struct {
	space         string
	words, cities []string
}

func newScript(r random, space, spacedSyllables string) script {
	parts := strings.Fields(spacedSyllables)
	word := func() string { return r.join(parts, r.between(2, 3), "") }
	return script{space: space, words: distinct(2000, word), cities: distinct(300, word)}
}

var unique = Shape{
	Name:  "unique",
	About: "accounts keyed by a UUID, with strings that never repeat",
	Rows:  2_400_000,
	Columns: []Column{
		{"id", "STRING"}, {"email", "STRING"}, {"checksum", "STRING"}, {"created_on", "DATE"}, {"logins", "INT"},
	},
	SortColumns: []string{"id"},
	start: func(r random, _ Spec) rowFunc {
		people := distinct(20_000, func() string { return r.word(r.between(2, 3)) })
		domains := []string{"@example.com", "@example.org", "@mail.example.net"}
		return func(out *record, i int64) {
			id := r.hex()
			out.plain(id[:8], "-", id[8:12], "-4", id[13:16], "-a", id[17:20], "-", id[20:])
			out.plain(r.pick(people), ".", r.pick(people), strconv.FormatInt(i, 10), r.pick(domains))
			out.plain(r.hex())
			out.time(r.instant(), time.DateOnly)
			out.int(int64(r.ExpFloat64() * 40))
		}
	},
}

var events = Shape{
	Name:        "events",
	About:       "a month of payments, with addresses as people type them",
	Rows:        4_500_000,
	Columns:     []Column{{"id", "BIGINT"}, {"email", "STRING"}, {"cents", "BIGINT"}, {"seen", "TIMESTAMP"}},
	SortColumns: []string{"id"},
	start: func(r random, _ Spec) rowFunc {
		people := distinct(20_000, func() string { return r.name(r.between(2, 3)) })
		domains := []string{"@example.com", "@Example.org ", "@mail.example.net", "@example.com", "@test.example"}
		month := time.Date(2024, time.March, 1, 0, 0, 0, 0, time.UTC)
		return func(out *record, _ int64) {
			out.int(r.between(1, 1<<40))
			out.plain(r.pick(people), ".", r.pick(people), r.pick(domains))
			out.int(int64(r.ExpFloat64() * 5000))
			out.time(month.Add(time.Duration(r.Int64N(31*24*60*60))*time.Second), time.DateTime)
		}
	},
}

var multiline = Shape{
	Name:  "multiline",
	About: "support tickets with newlines, commas and quotes inside quotes",
	Rows:  1_000_000,
	Columns: []Column{
		{"ticket_id", "BIGINT"}, {"customer_id", "INT"}, {"opened_at", "TIMESTAMP"}, {"subject", "STRING"}, {"body", "STRING"},
	},
	SortColumns:    []string{"customer_id", "opened_at"},
	QuotedNewlines: true,
	start: func(r random, _ Spec) rowFunc {
		subject := r.prose(", ", ": ")
		body := r.prose(", ", ", ", ". ", ".\n", ".\n", ",\n\n", ` "`, `" `)
		return func(out *record, i int64) {
			out.int(i + 1)
			out.int(r.between(1, 200_000))
			out.time(r.instant(), time.DateTime)
			out.text(subject(r.between(15, 60)))
			out.text(body(r.between(40, 400)))
		}
	},
}
