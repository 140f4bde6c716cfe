// Asks a web server through OpenSSL, from goroutines whose stacks grow and are collected.
package main

/*
#cgo LDFLAGS: -lssl
#include <openssl/ssl.h>

static int ask(int descriptor)
{
    char reply[64];
    SSL *ssl = SSL_new(SSL_CTX_new(TLS_client_method()));
    SSL_set_fd(ssl, descriptor);
    SSL_connect(ssl);
    SSL_write(ssl, "GET /0.html HTTP/1.0\r\n\r\n", 24);
    return SSL_read(ssl, reply, sizeof(reply));
}
*/
import "C"

import (
	"net"
	"os"
	"runtime"
)

func deep(depth int, file *os.File) int {
	if depth > 0 {
		return deep(depth-1, file)
	}
	runtime.GC()
	return int(C.ask(C.int(file.Fd())))
}

func main() {
	results := make(chan int)
	for index := 0; index < 4; index++ {
		go func() {
			connection, _ := net.Dial("tcp", os.Args[1])
			file, _ := connection.(*net.TCPConn).File()
			results <- deep(5000, file)
			file.Close()
		}()
	}
	for index := 0; index < 4; index++ {
		if <-results <= 0 {
			os.Exit(1)
		}
	}
}
