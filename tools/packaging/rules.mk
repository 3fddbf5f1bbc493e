# libpdata, installation, and the ways of shipping pdata.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
INSTALL ?= install
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

PUBLIC := format/public
SONAME := libpdata.so.1
SHARED := libpdata.so.$(VERSION)

all: $(BUILD)/libpdata.a $(BUILD)/$(SHARED)

# One object in which all but the public names are local, so that none can clash with a program's.
$(BUILD)/libpdata.a: $(LIBRARY_OBJECTS)
	$(CC) -r -nostdlib $^ -o $(BUILD)/libpdata.o
	$(OBJCOPY) --localize-hidden $(BUILD)/libpdata.o
	$(RM) $@
	$(AR) qcs $@ $(BUILD)/libpdata.o

$(BUILD)/$(SHARED): $(LIBRARY_OBJECTS) $(PUBLIC)/pdata.map
	$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,--version-script=$(PUBLIC)/pdata.map \
		$(LIBRARY_OBJECTS) $(LIBRARY_LIBS) -o $@

# The tests compare the library with this record of its interface.
abi-baseline: $(BUILD)/$(SHARED) $(BUILD)/include/pdata/pdata.h
	abidw --headers-dir $(BUILD)/include/pdata --drop-private-types --drop-undefined-syms \
		--exported-interfaces-only --no-architecture --no-corpus-path --no-comp-dir-path \
		--no-elf-needed --no-show-locs --type-id-style hash --out-file $(PUBLIC)/pdata.abi $<

# pdata prints its own man pages and completions. When cross-building, name one that runs here.
HOST_PDATA ?= $(BUILD)/pdata
COMMANDS := $(subst _,-,$(shell sed -n 's/^\tF(\([a-z0-9_]*\)).*/\1/p' tools/main.c))

# $(call put,MODE,PATH) installs standard input.
put = $(INSTALL) -D -m $(1) /dev/stdin '$(DESTDIR)$(2)'
MAN1 = $(DATADIR)/man/man1
BASH_COMPLETION = $(DATADIR)/bash-completion/completions/pdata
ZSH_COMPLETION ?= $(DATADIR)/zsh/site-functions/_pdata
FISH_COMPLETION = $(DATADIR)/fish/vendor_completions.d/pdata.fish
DOCDIR = $(DATADIR)/doc/pdata
DOCUMENTS := README.md SPEC.md $(wildcard docs/*.md docs/images/*)

install: all
	$(call put,755,$(BINDIR)/pdata) <$(BUILD)/pdata
	$(call put,644,$(LIBDIR)/libpdata.a) <$(BUILD)/libpdata.a
	$(call put,755,$(LIBDIR)/$(SHARED)) <$(BUILD)/$(SHARED)
	ln -sf $(SHARED) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libpdata.so'
	$(call put,644,$(INCLUDEDIR)/pdata/pdata.h) <$(PUBLIC)/pdata.h
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|; s|@LIBS@|$(strip $(LIBRARY_LIBS))|' $(PUBLIC)/pdata.pc.in | \
		$(call put,644,$(LIBDIR)/pkgconfig/pdata.pc)
	$(HOST_PDATA) help --man | $(call put,644,$(MAN1)/pdata.1)
	set -e; $(foreach name,$(COMMANDS), \
		$(HOST_PDATA) help --man $(name) | $(call put,644,$(MAN1)/pdata-$(name).1);)
	$(HOST_PDATA) help --completion bash | $(call put,644,$(BASH_COMPLETION))
	$(HOST_PDATA) help --completion zsh | $(call put,644,$(ZSH_COMPLETION))
	$(HOST_PDATA) help --completion fish | $(call put,644,$(FISH_COMPLETION))
	set -e; $(foreach name,$(DOCUMENTS),$(call put,644,$(DOCDIR)/$(name)) <$(name);)

INSTALLED = $(BINDIR)/pdata $(INCLUDEDIR)/pdata/pdata.h \
	$(addprefix $(LIBDIR)/,libpdata.a libpdata.so $(SONAME) $(SHARED) pkgconfig/pdata.pc) \
	$(MAN1)/pdata.1 $(COMMANDS:%=$(MAN1)/pdata-%.1) $(DOCUMENTS:%=$(DOCDIR)/%) \
	$(BASH_COMPLETION) $(ZSH_COMPLETION) $(FISH_COMPLETION)

uninstall:
	$(RM) $(INSTALLED:%='$(DESTDIR)%')
	rmdir '$(DESTDIR)$(INCLUDEDIR)/pdata' $(foreach folder,/docs/images /docs /, \
		'$(DESTDIR)$(DOCDIR)$(folder)') 2>/dev/null || true

RELEASE := pdata-$(VERSION)

dist:
	@mkdir -p $(BUILD)
ifneq ($(wildcard .git),)
	git archive --prefix=$(RELEASE)/ -o $(BUILD)/$(RELEASE).tar.gz HEAD
else
	tar czf $(BUILD)/$(RELEASE).tar.gz --exclude=./build --exclude=./$(BUILD) \
		--transform='s,^\.,$(RELEASE),S' .
endif

# The packages appear in $(BUILD)/deb.
deb: dist
	$(RM) -r $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar xf $(BUILD)/$(RELEASE).tar.gz -C $(BUILD)/deb
	cp -rL tools/packaging/debian $(BUILD)/deb/$(RELEASE)
	cd $(BUILD)/deb/$(RELEASE) && env -u MAKEFLAGS -u BUILD dpkg-buildpackage -b -us -uc

# Only `capture`, with nothing to install beside it: $(BUILD)/pdata-static.
static:
	$(MAKE) BUILD=$(BUILD)/static CFLAGS='-Os -ffunction-sections -fdata-sections' \
		$(patsubst %,HAVE_%=0,$(filter-out BPF,$(OPTIONAL))) $(BUILD)/static/capture-only
	cp $(BUILD)/static/capture-only $(BUILD)/pdata-static

$(BUILD)/capture-only: $(BUILD)/tools/main.o $(BUILD)/internal.a
	$(LINK) -static -s -Wl,--gc-sections -Wl,-u,capture_command,-u,list_command $^ $(LIBS) -o $@

.PHONY: abi-baseline install uninstall dist deb static
