// Simulate drives the real coordinator and a real nats-server through the plan of a very
// large load. Its workers only pretend, and its input and blocks are sparse files.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"
)

func main() {
	log.SetFlags(0)
	gigabytes := flag.Int("gigabytes", 10_000, "the size of the input, which is a sparse file for each GB")
	workers := flag.Int("workers", 100, "the number of simulated workers")
	url := flag.String("coordinate", "", "act as the coordinator, over the NATS at this URL (simulate passes it to itself)")
	flag.Parse()

	var err error
	if *url != "" {
		err = printCoordination(context.Background(), *url)
	} else {
		err = printSimulation(context.Background(), *gigabytes, *workers)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func printCoordination(ctx context.Context, url string) error {
	cost, err := coordinate(ctx, url, ".")
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(cost)
}

func printSimulation(ctx context.Context, gigabytes, workers int) error {
	folder, err := os.MkdirTemp("", "carbonload-simulation-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	c, err := startCluster(ctx, folder, gigabytes, workers)
	if err != nil {
		return err
	}
	defer c.stop()

	// The coordinator is a process of its own, so that its time and memory are its own.
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.CommandContext(ctx, self, "-coordinate", c.server.ClientURL())
	child.Dir, child.Stderr = folder, os.Stderr
	output, err := child.Output()
	if err != nil {
		return err
	}
	var cost coordinatorCost
	if err := json.Unmarshal(output, &cost); err != nil {
		return err
	}
	const tenth = 100 * time.Millisecond
	fmt.Printf("| Input | %d GB |\n| Workers | %d |\n| Partitions | %d |\n", gigabytes, workers, cost.Partitions)
	fmt.Printf("| Tasks | %d |\n| NATS messages | %d |\n| Largest message | %d bytes |\n", c.tasks.Load(), c.messages.Load(), c.largest.Load())
	fmt.Printf("| Storage calls of the coordinator | %d |\n| Ranged reads of runs | %d |\n", cost.StorageCalls, c.runReads.Load())
	fmt.Printf("| Windows of the input that the sample reads | %d |\n", c.windows.Load())
	fmt.Print(c.s3Requests(gigabytes, cost))
	fmt.Printf("| Coordinator's wall time | %s |\n", cost.Took.Round(tenth))
	fmt.Printf("| Coordinator's CPU time | %s |\n", (child.ProcessState.UserTime() + child.ProcessState.SystemTime()).Round(tenth))
	fmt.Printf("| Coordinator's memory | %d MiB |\n", cost.Memory>>20)
	return nil
}
