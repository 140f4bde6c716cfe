// fetch URL: one request, through Go's own TLS.
package main

import (
	"crypto/tls"
	"io"
	"net/http"
	"os"
)

func main() {
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	reply, err := (&http.Client{Transport: transport}).Get(os.Args[1])
	if err != nil {
		panic(err)
	}
	io.Copy(io.Discard, reply.Body)
}
