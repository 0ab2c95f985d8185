static bool visit_whole_words(const check_run *run, check_cell own) { (void)run; (void)own; return false; }
