/* bcc's own headers include this for PAGE_SIZE, which compiler.py defines as the machine's. */
