	.text
	.globl idle
	.type idle, %function
idle:
	ret
	.section .note.GNU-stack, "", %progbits
