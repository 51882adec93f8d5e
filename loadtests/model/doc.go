// Package model runs random statements against a table, with real processes that race, freeze and are killed,
// beside a plain table in memory. After every step, deltalake must read the rows that some order of the
// step's statements gives in memory, and each statement must have reported what it does in that order.
//
//	go test -tags integration ./loadtests/model -seeds 40 -steps 200 -timeout 2h
//
// With -released PATH, the coordinator of an earlier release works on the same table.
// A seed fixes the statements and the moments aimed at, but not how the processes interleave.
package model
