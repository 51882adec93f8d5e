package expr

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s site) literal() node {
	switch text := s.tree.Literal.Text; s.tree.Literal.Kind {
	case ddl.StringLiteral:
		return stringConstant(text)
	case ddl.BinaryLiteral:
		payload, _ := hex.AppendDecode([]byte{}, []byte(text)) // the parser has checked the digits
		return constant(binaryType, payload)
	case ddl.BooleanLiteral:
		return constant(booleanType, boolean(text == "true"))
	case ddl.DateLiteral:
		return s.cast(stringConstant(text), dateType)
	case ddl.TimestampLiteral:
		return s.cast(stringConstant(text), timestampType)
	case ddl.NumberLiteral:
		return s.number(text)
	default:
		return null(voidType)
	}
}

func stringConstant(text string) node { return constant(stringType, append([]byte{}, text...)) }

// hasSuffix reports whether a cast stands for a number such as 1L.
func hasSuffix(cast *ddl.Expr) bool { return cast.Pos == cast.Args[0].Pos }

// number types a numeral as the first of INT, BIGINT and DECIMAL that holds it, or as DOUBLE if it has an exponent.
func (s site) number(text string) node {
	if strings.ContainsAny(text, "eE") {
		v, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return s.fail("this number is out of range for DOUBLE")
		}
		return constant(doubleType, s.folder.float(v))
	}
	if v, err := strconv.ParseInt(text, 10, 64); err == nil {
		n := constant(intType, s.folder.int(v))
		if n.literal = true; !fits(v, schema.Int) {
			n.typ = longType
		}
		return n
	}
	whole, decimals, _ := strings.Cut(strings.TrimLeft(text, "+-0"), ".")
	if len(whole)+len(decimals) > decimal.MaxPrecision {
		return s.fail("a DECIMAL has at most %d digits; add E0 to make this number a DOUBLE", decimal.MaxPrecision)
	}
	return s.cast(stringConstant(text), decimalType(max(1, len(whole)+len(decimals)), len(decimals)))
}
