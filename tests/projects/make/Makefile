CFLAGS = -O2 -g -Wall -Werror -fexceptions
OBJECTS = main.o guard.o table.o start.o

program: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(OBJECTS)

%.o: %.c
	$(CC) $(CFLAGS) $(EXTRA) -c $< -o $@

%.o: %.S
	$(CC) -Werror -c $< -o $@
