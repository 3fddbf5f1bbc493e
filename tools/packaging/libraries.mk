# The libraries that pdata uses. An optional one is used if it is found, unless HAVE_NAME says
# otherwise. The header named for Zydis is one that came with version 4. OpenCSD is loaded
# only when a trace needs it.

REQUIRED := ELF ZSTD ZLIB XXHASH
OPTIONAL := BPF DW CAPSTONE ZYDIS TRACEEVENT IBERTY IPT OPENCSD LZMA NCURSES

#             header                    Debian package     linker flags
ELF        := libelf.h                  libelf-dev         -lelf
ZSTD       := zstd.h                    libzstd-dev        -lzstd
ZLIB       := zlib.h                    zlib1g-dev         -lz
XXHASH     := xxhash.h                  libxxhash-dev
BPF        := bpf/libbpf.h              libbpf-dev         -lbpf
DW         := elfutils/libdw.h          libdw-dev          -ldw
CAPSTONE   := capstone/capstone.h       libcapstone-dev    -lcapstone
ZYDIS      := Zydis/Disassembler.h      libzydis-dev       -lZydis
TRACEEVENT := traceevent/event-parse.h  libtraceevent-dev  -ltraceevent
IBERTY     := libiberty/demangle.h      libiberty-dev      -liberty
IPT        := intel-pt.h                libipt-dev         -lipt
OPENCSD    := opencsd/ocsd_if_types.h   libopencsd-dev
LZMA       := lzma.h                    liblzma-dev        -llzma
NCURSES    := curses.h                  libncurses-dev     -lncursesw -ltinfo

packages_of = $(foreach name,$(1),$(word 2,$($(name))))
flags_of = $(foreach name,$(1),$(wordlist 3,9,$($(name))))

# One run of the preprocessor prints the names of those that are there.
FOUND := $(shell printf '\043if __has_include(<%s>)\n%s\n\043endif\n' \
	$(foreach name,$(REQUIRED) $(OPTIONAL),$(word 1,$($(name))) $(name)) | \
	$(CC) $(CPPFLAGS) -E -P -x c - 2>/dev/null)

UNASKED := $(foreach name,$(OPTIONAL),$(if $(HAVE_$(name)),,$(name)))
USED := $(strip $(foreach name,$(OPTIONAL), \
	$(if $(filter 1,$(HAVE_$(name)))$(filter $(name),$(filter $(FOUND),$(UNASKED))),$(name))))
MISSING := $(filter-out $(FOUND),$(REQUIRED) $(USED))
NOT_FOUND := $(filter-out $(FOUND),$(UNASKED))

LIBRARY_DEFINES := $(foreach name,$(OPTIONAL),-DHAVE_$(name)=$(if $(filter $(name),$(USED)),1,0))
LIBS := $(call flags_of,$(USED) $(REQUIRED)) -lm -ldl
# These serve only the commands.
LIBRARY_LIBS := $(filter-out $(call flags_of,BPF NCURSES),$(LIBS))

# Every object depends on this file, which changes when the choice of libraries does.
$(BUILD)/libraries: FORCE
	$(if $(MISSING),$(error cannot find the headers of a library. On Debian, install: \
		$(call packages_of,$(MISSING))))
	@mkdir -p $(@D)
	@[ -e $@ ] && [ "$$(cat $@)" = '$(USED)' ] || { echo '$(USED)' >$@; \
		$(if $(NOT_FOUND),echo 'Leaving out what needs: $(call packages_of,$(NOT_FOUND))';) }

FORCE:

# OpenCSD throws C++ exceptions, which the address sanitizer can pass on only if the C++ library
# was loaded at the start.
ifneq ($(and $(filter OPENCSD,$(USED)),$(findstring address,$(filter -fsanitize=%,$(CFLAGS)))),)
LIBS += -Wl,--no-as-needed -l:libstdc++.so.6 -Wl,--as-needed
endif
