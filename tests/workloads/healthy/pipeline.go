// Hashes files through a pipeline of goroutines, with a timer running.
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"time"
)

const rounds = 100000

func main() {
	blocks, sums := make(chan []byte), make(chan [sha256.Size]byte)
	for worker := 0; worker < 4; worker++ {
		go func() {
			for block := range blocks {
				sums <- sha256.Sum256(block)
			}
		}()
	}
	go func() {
		for file := 0; file < 100; file++ {
			text, err := os.ReadFile("/etc/passwd")
			if err != nil {
				log.Fatal(err)
			}
			for round := 0; round < rounds/100; round++ {
				blocks <- text
			}
		}
	}()
	var last [sha256.Size]byte
	for round := 0; round < rounds; round++ {
		select {
		case last = <-sums:
		case <-time.After(time.Minute):
			log.Fatal("no sum came")
		}
	}
	fmt.Printf("%x\n", last)
}
