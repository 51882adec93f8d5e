// Command gen writes seeded CSV or JSON Lines for tests and benchmarks.
//
//	gen -shape sales -rows 1000 > sales.csv
//	gen -shape sales -keys zipf -files 100 -out data/sales
//	gen -shape lineitem -jsonl -out data/lineitem
//	gen -list
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/carbonload/carbonload/loadtests/datagen"
)

var (
	shapeName = flag.String("shape", "sales", "the shape of the data; see -list")
	rows      = flag.Int64("rows", -1, "the number of rows; -1 is the shape's full size")
	seed      = flag.Uint64("seed", 1, "the seed; the same one gives the same rows")
	keys      = flag.String("keys", "", fmt.Sprint("the distribution of the sales shape's keys: one of ", datagen.Distributions()))
	out       = flag.String("out", "", "a new or empty folder for the files (default: standard output)")
	files     = flag.Int("files", 1, "the number of files to write into -out")
	jsonLines = flag.Bool("jsonl", false, "write the same rows as JSON Lines")
	list      = flag.Bool("list", false, "describe every shape as JSON, and write no data")
	ddl       = flag.Bool("ddl", false, "print the shape's CREATE TABLE, and write no data")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func run() error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	}
	shape, err := datagen.ShapeNamed(*shapeName)
	if err != nil {
		return err
	}
	spec := datagen.Spec{Shape: shape, Rows: *rows, Seed: *seed, Keys: datagen.Keys(*keys), JSON: *jsonLines}
	if *rows == -1 {
		spec.Rows = shape.Rows
	}
	switch {
	case *list:
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(datagen.Shapes())
	case *ddl:
		_, err = fmt.Println(shape.CreateTable(shape.Name, "'SORT_SCOPE'='GLOBAL_SORT'") + ";")
	case *out != "":
		_, err = spec.WriteFiles(*out, *files)
	case *files != 1:
		err = errors.New("-files needs -out")
	default:
		err = spec.Write(os.Stdout)
	}
	return err
}
