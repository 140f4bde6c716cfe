# A parallel, recursive build of a library and a program, in an empty directory.
for number in $(seq 24); do
    echo "int part$number(void) { return $number; }" >"part$number.c"
done
echo 'int part1(void); int main(void) { return part1() - 1; }' >main.c
cat >Makefile <<'END'
CFLAGS = -MMD
check: ; $(MAKE) main && ./main
main: main.o libparts.a
libparts.a: $(patsubst %.c,%.o,$(wildcard part*.c)) ; $(AR) rcs $@ $^
-include *.d
END
make -j32
make -j32
