// Package hashes notices any change to the bytes of blocks. Its test loads a fixed set of inputs
// with the real coordinator, and compares a hash of each table's blocks with the one in blocks.txt.
//
//	go test ./loadtests/hashes                     check the present code
//	go test ./loadtests/hashes -coordinator PATH   check another build, such as a release
//	go test ./loadtests/hashes -update             record the hashes anew
//	go test ./loadtests/hashes -tags integration   also vary the cores, the memory and the splits
//
// The tests run on amd64 only: elsewhere the compressors use other code, whose output may differ.
package hashes
