bench:
	$(MAKE) -C .. bench
