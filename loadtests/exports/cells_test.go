//go:build integration && linux

package exports_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// drawer makes the values of a column.
type drawer = func(*rand.Rand) cell

var null = cell{"NULL", nil}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func oneOf(cells ...cell) drawer {
	return func(random *rand.Rand) cell { return pick(random, cells...) }
}

// sometimes draws one value in eight from rare.
func sometimes(rare, usual drawer) drawer {
	return func(random *rand.Rand) cell {
		if random.IntN(8) == 0 {
			return rare(random)
		}
		return usual(random)
	}
}

func orNull(draw drawer) drawer { return sometimes(oneOf(null), draw) }

var booleans = oneOf(cell{"true", 1}, cell{"false", 0})

func integers(bits int) drawer {
	return func(random *rand.Rand) cell {
		n := pick(random, math.MinInt64, math.MaxInt64, int(random.Uint64()), int(random.Uint64())>>random.IntN(64)) >> (64 - bits)
		return cell{"'" + strconv.Itoa(n) + "'", n}
	}
}

func doubles(random *rand.Rand) cell {
	v := pick(random, 0, math.MaxFloat64, random.NormFloat64(), math.Ldexp(random.NormFloat64(), random.IntN(2000)-1000))
	return cell{"'" + strconv.FormatFloat(v, 'e', -1, 64) + "'", v}
}

func decimals(precision, scale int) drawer {
	return func(random *rand.Rand) cell {
		digits := []byte(pick(random, "0", "-0"))
		for range random.IntN(precision + 1) {
			digits = append(digits, '0'+byte(random.IntN(10)))
		}
		unscaled, _ := new(big.Int).SetString(string(digits), 10)
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		return cell{new(big.Rat).SetFrac(unscaled, unit).FloatString(scale), unscaled}
	}
}

// instant lies in the years 1000 to 9998, and often near ours.
func instant(random *rand.Rand) time.Time {
	year := pick(random, 1000+random.IntN(8999), 1850+random.IntN(200))
	return time.Date(year, 1, 1+random.IntN(365), 0, 0, random.IntN(86400), 1000*pick(random, 0, 500_000, random.IntN(1e6)), time.UTC)
}

func dates(random *rand.Rand) cell {
	day := instant(random).Truncate(24 * time.Hour)
	return cell{day.Format("'2006-01-02'"), int(day.Unix() / 86400)}
}

func timestamps(zone string) drawer {
	return func(random *rand.Rand) cell {
		at := instant(random)
		return cell{"'" + at.Format("2006-01-02 15:04:05.000000") + zone + "'", int(at.UnixMicro())}
	}
}

// awkward holds what one format or another gives a meaning.
var awkward = []string{
	"a", "N", "NULL", "null", `\N`, `\.`, `\`, `\\`, `\t`, `\x41`, `\101`, "\t", "\n", "\r", "\r\n", "\b\f\v", "\x01", "\x1a",
	" ", ",", `"`, `""`, "'", "#", "{", "}", "(", ")", "=>", "é", "数据", "😀", "\ufeff", "\ufffd",
}

// texts joins up to five awkward parts, or extra ones, and gives their bytes in hexadecimal to a format of SQL.
func texts(format string, extra ...string) drawer {
	parts := slices.Concat(extra, awkward)
	return func(random *rand.Rand) cell {
		var text strings.Builder
		for range random.IntN(6) {
			text.WriteString(pick(random, parts...))
		}
		return cell{fmt.Sprintf(format, text.String()), text.String()}
	}
}

// notText holds bytes that only a BINARY can.
var notText = []string{"\x00", "\x00", "\xff", "\x80", "\xc3", "\xe6\x95"}

// nested puts its members' SQL, with commas between, into a format.
func nested(format string, random *rand.Rand, members ...drawer) cell {
	var literals []string
	values := []any{}
	for _, draw := range members {
		member := draw(random)
		literals, values = append(literals, member.sql), append(values, member.value)
	}
	return cell{fmt.Sprintf(format, strings.Join(literals, ", ")), values}
}
