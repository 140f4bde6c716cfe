// Serves the current directory over HTTP on a loopback port, and logs to a file, until SIGTERM.
package main

import (
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

func main() {
	file, err := os.Create("requests.log")
	if err != nil {
		log.Fatal(err)
	}
	log.SetOutput(file)
	if err := exec.Command("true").Run(); err != nil {
		log.Fatal(err)
	}
	files := http.FileServer(http.Dir("."))
	serve := func(reply http.ResponseWriter, request *http.Request) {
		log.Println(request.RemoteAddr, request.URL)
		files.ServeHTTP(reply, request)
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	go func() { log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(serve))) }()
	<-stop
}
