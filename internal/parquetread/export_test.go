package parquetread

// Strategies each make a Reader take a path that only large pages or many columns would.
// The windows are short, so that every kind of value lies across the end of one.
var Strategies = []func(*Reader){
	func(r *Reader) { r.tuning = tuning{first: sideBySide, maxHeld: 0, maxWindow: 101} },
	func(r *Reader) { r.tuning.first = leafByLeaf },
	func(r *Reader) { r.tuning = tuning{first: leastMemory, maxHeld: 0, maxWindow: 997} },
}
