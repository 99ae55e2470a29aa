/* The last sector of the flash holds the serial number. */
MEMORY {
    BOOT2 : ORIGIN = 0x10000000, LENGTH = 256
    FLASH : ORIGIN = 0x10000100, LENGTH = 2048K - 4K - 256
    RAM   : ORIGIN = 0x20000000, LENGTH = 256K
}

EXTERN(BOOT2)

SECTIONS {
    .boot2 ORIGIN(BOOT2) : { KEEP(*(.boot2)); } > BOOT2
} INSERT BEFORE .text;
