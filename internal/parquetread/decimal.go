package parquetread

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

type uint128 struct{ high, low uint64 }

func (a uint128) less(b uint128) bool { return a.high < b.high || a.high == b.high && a.low < b.low }

func (a uint128) times(b uint128) uint128 {
	high, low := bits.Mul64(a.low, b.low)
	return uint128{high + a.high*b.low + a.low*b.high, low}
}

func (a uint128) negated() uint128 {
	low, borrow := bits.Sub64(0, a.low, 0)
	return uint128{-a.high - borrow, low}
}

func powerOfTen(exponent int) uint128 {
	power := uint128{low: 1}
	for range exponent {
		power = power.times(uint128{low: 10})
	}
	return power
}

// decimalScaler brings unscaled integers to a column's scale.
type decimalScaler struct {
	storedScale int
	factor      uint128
	// limit is the least magnitude that has too many digits once scaled.
	limit uint128
}

func newDecimalScaler(storedScale int, t schema.Type) *decimalScaler {
	shift := t.Scale - storedScale
	return &decimalScaler{storedScale: storedScale, factor: powerOfTen(shift), limit: powerOfTen(t.Precision - shift)}
}

func (d *decimalScaler) packWord(dst []byte, word int64, unsigned bool) ([]byte, *Fault) {
	if unsigned {
		return d.pack(dst, uint128{low: uint64(word)})
	}
	return d.pack(dst, uint128{uint64(word >> 63), uint64(word)})
}

// packBytes packs a big-endian two's complement integer of any length.
func (d *decimalScaler) packBytes(dst, stored []byte) ([]byte, *Fault) {
	var wide [16]byte
	for len(stored) > len(wide) && stored[0] == byte(int8(stored[1])>>7) {
		stored = stored[1:]
	}
	if len(stored) == 0 || len(stored) > len(wide) {
		return dst, &Fault{Value: fmt.Sprintf("%#.40x", stored), Reason: reasonRange}
	}
	sign := uint64(int8(stored[0]) >> 7)
	binary.BigEndian.PutUint64(wide[:], sign)
	binary.BigEndian.PutUint64(wide[8:], sign)
	copy(wide[len(wide)-len(stored):], stored)
	return d.pack(dst, uint128{binary.BigEndian.Uint64(wide[:]), binary.BigEndian.Uint64(wide[8:])})
}

func (d *decimalScaler) pack(dst []byte, value uint128) ([]byte, *Fault) {
	magnitude := value
	if int64(value.high) < 0 {
		magnitude = value.negated()
	}
	if !magnitude.less(d.limit) {
		unscaled := big.NewInt(int64(value.high))
		unscaled.Lsh(unscaled, 64).Add(unscaled, new(big.Int).SetUint64(value.low))
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(d.storedScale)), nil)
		return dst, &Fault{Value: new(big.Rat).SetFrac(unscaled, unit).FloatString(d.storedScale), Reason: reasonRange}
	}
	scaled := value.times(d.factor)
	return row.AppendInt128(dst, int64(scaled.high), scaled.low), nil
}
