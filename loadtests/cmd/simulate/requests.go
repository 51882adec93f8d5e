package main

import "fmt"

// What requests to S3 carry at the default memory.
const (
	readSize = 8 << 20
	// leastPartSize makes the count of parts an upper bound: a task with more memory sends larger ones.
	leastPartSize = 5 << 20
	listPage      = 1000
	// runRowSize is a compressed sales row in a run.
	runRowSize = 48
)

// s3Requests works out what a load would ask of S3, from the tasks that its workers were given.
func (c *simulatedCluster) s3Requests(files int, cost coordinatorCost) string {
	copies := int64(1)
	if c.combines.Load() > 0 {
		copies++
	}
	uploaded := cost.Rows * (copies*runRowSize + blockRowSize)
	// Each task uploads one file, which takes a start, an end and a last part that is not full.
	writes := uploaded/leastPartSize + 3*c.tasks.Load()
	// The input is listed before and after the load, and each file's head is read. So is each block's size.
	reads := int64(2*files/listPage+files+cost.Partitions) + c.inputReads.Load() + c.windows.Load() + c.runReads.Load()
	return fmt.Sprintf("| On S3: reads | %d |\n| On S3: writes, at most | %d |\n| On S3: requests for each GB, at most | %d |\n",
		reads, writes, (reads+writes)/int64(files))
}
