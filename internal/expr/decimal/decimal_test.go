package decimal

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

// randomNumber has up to 126 bits, in long runs of ones and zeros, which provoke carries.
func randomNumber(chance *rand.Rand) Number {
	word := func() uint64 {
		return []uint64{0, 1, math.MaxUint64, 1 << chance.IntN(64), chance.Uint64(), chance.Uint64() >> chance.IntN(64)}[chance.IntN(6)]
	}
	return Number{wide{word(), word() >> 2}, chance.IntN(2) == 0}
}

func (n Number) big() *big.Int {
	v, _ := new(big.Int).SetString(string(n.AppendText(nil, 0)), 10)
	return v
}

func rounded(v *big.Rat) *big.Int {
	n, _ := new(big.Int).SetString(v.FloatString(0), 10)
	return n
}

func TestArithmeticAgreesWithMathBig(t *testing.T) {
	chance := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		a, b, c := randomNumber(chance), randomNumber(chance), randomNumber(chance)
		check := func(operation string, got Number, want *big.Int) {
			if got.big().Cmp(want) != 0 {
				t.Fatalf("%s of %v, %v and %v: got %v, want %v", operation, a.big(), b.big(), c.big(), got.big(), want)
			}
		}
		check("packing", Of(a.Append(nil)[1:]), a.big())
		check("sum", a.Add(b), new(big.Int).Add(a.big(), b.big()))
		product := a.Mul(b)
		check("product", product, new(big.Int).Mul(a.big(), b.big()))
		if c.big().Sign() != 0 {
			exact := new(big.Rat).SetFrac(product.big(), c.big())
			check("half up", product.Div(c, HalfUp), rounded(exact))
			check("down", product.Div(c, Down), new(big.Int).Quo(product.big(), c.big()))
			check("floor", product.Div(c, Floor), new(big.Int).Div(exact.Num(), exact.Denom()))
			check("remainder", product.Rem(c), new(big.Int).Rem(product.big(), c.big()))
		}
	}
}

func TestFromFloatRoundsTheShortestText(t *testing.T) {
	chance := rand.New(rand.NewPCG(3, 4))
	for range 20000 {
		scale := chance.IntN(24)
		half, _ := strconv.ParseFloat(strconv.FormatInt(chance.Int64()>>chance.IntN(63), 10)+"5e-"+strconv.Itoa(scale+1), 64)
		v := math.Float64frombits(math.Float64bits(half) + uint64(chance.IntN(65)) - 32)
		exact, _ := new(big.Rat).SetString(strconv.FormatFloat(v, 'f', -1, 64) + "e" + strconv.Itoa(scale))
		if got, ok := FromFloat(v, scale); !ok || got.big().Cmp(rounded(exact)) != 0 {
			t.Fatalf("%v at the scale %d: got %v", v, scale, got.big())
		}
		if got, ok := QuickFromFloat(-v, scale); ok && -got != rounded(exact).Int64() {
			t.Fatalf("%v at the scale %d: the quick way gave %v", -v, scale, got)
		}
	}
}
