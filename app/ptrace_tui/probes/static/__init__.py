"""Static probes (USDT): the places that a program marks itself, with <sys/sdt.h>."""
