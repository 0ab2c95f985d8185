// The statements of a body: scopes, declarations, labels, source positions and control flow.
#include "ptx/body.h"

static ir_block *new_block(ptx_body *body) {
  return ir_new_block(body->builder.program, body->builder.function);
}

static void add_successor(ptx_body *body, ir_block *block, ir_block *successor) {
  VEC_PUSH(&body->builder.program->arena, &block->succs, successor);
}

static void aim_at_label(ptx_body *body, ir_block *from, uint32_t successor, ptx_token label) {
  VEC_PUSH(body->lexer.arena, &body->jumps, (ptx_jump){from, successor, label, body->scope});
}

static void resolve_jumps(ptx_body *body) {
  VEC_EACH (jump, &body->jumps) {
    ir_block *target = ptx_find_label(jump->scope, jump->label);
    if (!target)
      ptx_fail_at(&body->lexer, jump->label.line, "there is no label '%.*s'",
                  PTX_SPELLING(jump->label));
    jump->from->succs.items[jump->successor] = target;
  }
}

// Ends the current block and returns it. Statements go to a new one.
static ir_block *end_block(ptx_body *body, ir_ending ending) {
  ir_block *block = body->builder.block;
  block->ending = ending;
  block->ending_place = body->builder.place;
  body->builder.block = new_block(body);
  return block;
}

// Ends the block with a branch on the guard. Both ways lead to the next block, for now.
static ir_block *branch_on_guard(ptx_body *body) {
  ir_block *block = end_block(body, IR_BRANCH), *next = body->builder.block;
  ir_set_branch(body->builder.program, block, body->guard, next, next);
  return block;
}

// With a guard, the ending gets a block of its own, which the other lanes go around.
static ir_block *end_guarded(ptx_body *body, ir_ending ending) {
  ir_block *test = body->guard.kind == IR_NONE ? NULL : branch_on_guard(body);
  ir_block *block = end_block(body, ending);
  if (test) test->succs.items[!body->guard_negated] = body->builder.block;
  return block;
}

// bra = label
static void parse_branch(ptx_body *body) {
  ptx_token label = ptx_expect_name(&body->lexer);
  if (body->guard.kind != IR_NONE) {
    aim_at_label(body, branch_on_guard(body), body->guard_negated, label);
    return;
  }
  ir_block *block = end_block(body, IR_JUMP);
  add_successor(body, block, NULL);
  aim_at_label(body, block, 0, label);
}

// brx = ".idx" ".uni"? register "," name
static void parse_switch(ptx_body *body) {
  ptx_lexer *lexer = &body->lexer;
  ptx_expect(lexer, ".idx");
  ptx_accept(lexer, ".uni");
  ir_operand index = ptx_parse_register(body);
  if (body->builder.function->registers.items[index.id].bits != 32)
    PTX_FAIL(lexer, "the index of brx.idx must be a 32-bit register");
  ptx_expect(lexer, ",");
  ptx_token name = ptx_expect_name(lexer);
  const ptx_binding *list = ptx_look_up(body, name);
  if (!list || list->kind != PTX_BOUND_TARGETS)
    PTX_FAIL(lexer, "'%.*s' is not a list of .branchtargets", PTX_SPELLING(name));
  ir_block *block = end_guarded(body, IR_SWITCH);
  block->condition = index;
  VEC_EACH (label, &list->targets) {
    aim_at_label(body, block, block->succs.count, *label);
    add_successor(body, block, NULL);
  }
}

static ir_ending return_ending(const ptx_body *body) {
  const ir_symbol *symbol = &body->module->symbols.symbols.items[body->builder.function->symbol];
  return symbol->kind == IR_IS_KERNEL ? IR_EXIT : IR_RETURN;
}

// ending = ("bra" bra | "brx" brx | "ret" | "exit") ";"
static bool parse_ending(ptx_body *body, ptx_token name) {
  bool is_return = ptx_token_is(name, "ret");
  if (ptx_token_is(name, "bra")) {
    ptx_accept(&body->lexer, ".uni");
    parse_branch(body);
  } else if (is_return || ptx_token_is(name, "exit")) {
    ptx_accept(&body->lexer, ".uni");
    end_guarded(body, is_return ? return_ending(body) : IR_EXIT);
  } else if (ptx_token_is(name, "brx")) {
    parse_switch(body);
  } else {
    return false;
  }
  ptx_expect(&body->lexer, ";");
  return true;
}

// prototype = parameters "_" parameters (".noreturn" | ".abi_preserve" number | ...)*
static ptx_signature parse_prototype(ptx_lexer *lexer) {
  ptx_signature signature = {.results = ptx_parse_parameters(lexer)};
  ptx_expect(lexer, "_");
  signature.params = ptx_parse_parameters(lexer);
  while (lexer->token.kind == PTX_DIRECTIVE || lexer->token.kind == PTX_NUMBER) ptx_take(lexer);
  return signature;
}

// calltargets = name,+. They all have one signature.
static ptx_signature parse_call_targets(ptx_body *body) {
  int symbol = -1;
  do {
    ptx_token name = ptx_expect_name(&body->lexer);
    symbol = ptx_link_find(body->module, body->unit, name);
    if (symbol < 0) PTX_FAIL(&body->lexer, "'%.*s' is not declared", PTX_SPELLING(name));
  } while (ptx_accept(&body->lexer, ","));
  return body->module->definitions.items[symbol].signature;
}

// branchtargets = (name ("<" number ">")?),+
static ptx_tokens parse_branch_targets(ptx_lexer *lexer) {
  enum { MAX_TARGETS = 1 << 16, MAX_DIGITS = 6 };
  ptx_tokens targets = {0};
  do {
    ptx_token name = ptx_expect_name(lexer);
    if (targets.count == MAX_TARGETS) PTX_FAIL(lexer, "more than %d targets", MAX_TARGETS);
    if (!ptx_accept(lexer, "<")) {
      VEC_PUSH(lexer->arena, &targets, name);
      continue;
    }
    uint64_t count = ptx_parse_count(lexer, MAX_TARGETS - targets.count, "a number of targets");
    for (unsigned i = 0; i < count; i++) {
      size_t size = (size_t)name.length + MAX_DIGITS;
      char *text = arena_alloc(lexer->arena, size);
      int length = snprintf(text, size, "%.*s%u", (int)name.length, name.text, i);
      VEC_PUSH(lexer->arena, &targets, (ptx_token){PTX_NAME, name.line, (uint32_t)length, text});
    }
    ptx_expect(lexer, ">");
  } while (ptx_accept(lexer, ","));
  if (!targets.count) PTX_FAIL(lexer, "the list of targets is empty");
  return targets;
}

// labelled = name ":" ((".callprototype" prototype | ".calltargets" calltargets |
//                       ".branchtargets" branchtargets) ";")?
static void parse_labelled(ptx_body *body, ptx_token name) {
  ptx_lexer *lexer = &body->lexer;
  ptx_binding binding = {.kind = PTX_BOUND_PROTOTYPE};
  if (ptx_accept(lexer, ".callprototype")) {
    binding.signature = parse_prototype(lexer);
  } else if (ptx_accept(lexer, ".calltargets")) {
    binding.signature = parse_call_targets(body);
  } else if (ptx_accept(lexer, ".branchtargets")) {
    binding = (ptx_binding){PTX_BOUND_TARGETS, .targets = parse_branch_targets(lexer)};
  } else {
    ir_block *before = end_block(body, IR_JUMP);
    before->ending_place.ptx_line = 0; // no jump was written
    binding = (ptx_binding){PTX_BOUND_LABEL, .block = body->builder.block};
    binding.block->label = arena_string(&body->builder.program->arena, name.text, name.length);
    add_successor(body, before, binding.block);
  }
  if (binding.kind != PTX_BOUND_LABEL) ptx_expect(lexer, ";");
  ptx_bind(body, name, binding);
}

// position = file line column
static ir_source parse_position(ptx_body *body) {
  uint32_t file = (uint32_t)ptx_parse_count(&body->lexer, UINT32_MAX, "a file number");
  const char *path = (const char *)map_get(&body->unit->files, &file, sizeof file);
  ir_source source = {.file = path ? path : "?"};
  source.line = (uint32_t)ptx_parse_count(&body->lexer, UINT32_MAX, "a line number");
  source.column = (uint32_t)ptx_parse_count(&body->lexer, UINT32_MAX, "a column number");
  return source;
}

enum { POSITION_BYTES = offsetof(ir_source, inlined_at) };

// Returns a value for ir_place.source.
static uint32_t intern_source(ptx_body *body, ir_source source) {
  ir_program *program = body->builder.program;
  size_t key_bytes = POSITION_BYTES + sizeof source.inlined_at;
  uintptr_t id = map_get(&body->sources->exact, &source, key_bytes);
  const void *key = &source;
  if (!id) {
    VEC_PUSH(&program->arena, &program->sources, source);
    key = arena_copy(&program->arena, &source, key_bytes);
    id = program->sources.count;
    *map_insert(&program->arena, &body->sources->exact, key, key_bytes) = id;
  }
  // A source that was seen before already has its entry here, so no key on the stack is kept.
  *map_insert(&program->arena, &body->sources->latest, key, POSITION_BYTES) = id;
  return (uint32_t)id;
}

// loc = position ("," "function_name" name offset "," "inlined_at" position)?
static void parse_location(ptx_body *body) {
  ptx_lexer *lexer = &body->lexer;
  ir_source source = parse_position(body);
  if (ptx_accept(lexer, ",")) {
    ptx_expect(lexer, "function_name");
    ptx_take(lexer);
    ptx_parse_offset(lexer);
    ptx_expect(lexer, ",");
    ptx_expect(lexer, "inlined_at");
    ir_source caller = parse_position(body);
    source.inlined_at = (uint32_t)map_get(&body->sources->latest, &caller, POSITION_BYTES);
    if (!source.inlined_at) source.inlined_at = intern_source(body, caller);
  }
  body->builder.place.source = intern_source(body, source);
}

// The scan of the unit has made a symbol of this variable, with its initial value.
static void bind_static_variable(ptx_body *body, ptx_declaration *d) {
  ptx_lexer *lexer = &body->lexer;
  uintptr_t id =
      map_get(&body->module->body_variables, (const void *)&d->name.text, sizeof d->name.text);
  if (!id) PTX_FAIL(lexer, "a declaration must start with its state space");
  if (ptx_accept(lexer, "=")) ptx_parse_initialiser(lexer, d, &body->unit->names);
  ptx_bind(body, d->name, (ptx_binding){PTX_BOUND_SYMBOL, .id = (uint32_t)id});
}

// declarations = specifiers (declarator ("=" initialiser)?),+ ";"
static void parse_declarations(ptx_body *body) {
  ptx_lexer *lexer = &body->lexer;
  ptx_declaration specifiers = ptx_parse_specifiers(lexer);
  do {
    ptx_declaration d = ptx_parse_declarator(lexer, &specifiers);
    if (d.variable.space == IR_SPACE_GLOBAL || d.variable.space == IR_SPACE_CONST)
      bind_static_variable(body, &d);
    else
      ptx_bind_data(body, &d);
  } while (ptx_accept(lexer, ","));
  ptx_expect(lexer, ";");
}

static void parse_directive(ptx_body *body) {
  ptx_lexer *lexer = &body->lexer;
  if (ptx_accept(lexer, ".loc"))
    parse_location(body);
  else if (ptx_accept(lexer, ".pragma"))
    ptx_skip_pragma(lexer);
  else if (ptx_accept(lexer, ".extern") || ptx_at_declaration(lexer))
    parse_declarations(body);
  else
    PTX_FAIL(lexer, "unknown directive '%.*s'", PTX_SPELLING(lexer->token));
}

// guard = ("@" "!"? register)?
static void parse_guard(ptx_body *body) {
  body->guard = (ir_operand){0};
  body->guard_negated = false;
  if (!ptx_accept(&body->lexer, "@")) return;
  body->guard_negated = ptx_accept(&body->lexer, "!");
  body->guard = ptx_parse_register(body);
  if (body->builder.function->registers.items[body->guard.id].bits != 1)
    PTX_FAIL(&body->lexer, "a guard must be a predicate");
}

static void parse_scope(ptx_body *body);

// statement = scope | directive | labelled | guard (ending | "call" call | instruction) | ";"
static void parse_statement(ptx_body *body) {
  ptx_lexer *lexer = &body->lexer;
  if (lexer->token.kind == PTX_DIRECTIVE) {
    parse_directive(body);
    return;
  }
  if (ptx_at(lexer, "{")) {
    parse_scope(body);
    return;
  }
  if (ptx_accept(lexer, ";")) return;
  body->builder.place.ptx_line = lexer->token.line;
  parse_guard(body);
  if (lexer->token.kind != PTX_NAME) ptx_fail_expecting(lexer, "an instruction");
  ptx_token name = ptx_take(lexer);
  if (body->guard.kind == IR_NONE && ptx_accept(lexer, ":"))
    parse_labelled(body, name);
  else if (ptx_token_is(name, "call"))
    ptx_parse_call(body);
  else if (!parse_ending(body, name))
    ptx_parse_instruction(body, name);
}

// scope = "{" statement* "}"
static void parse_scope(ptx_body *body) {
  ptx_expect(&body->lexer, "{");
  ptx_open_scope(body);
  while (!ptx_accept(&body->lexer, "}")) parse_statement(body);
  ptx_close_scope(body);
}

static void bind_parameters(ptx_body *body, const ptx_declarations *list, ir_operands *operands) {
  VEC_EACH (d, list) {
    ir_operand leaf = ptx_use_data(body, ptx_bind_data(body, d), d->name);
    for (unsigned i = 0; i < ptx_leaf_count(d); i++, leaf.id++)
      VEC_PUSH(&body->builder.program->arena, operands, leaf);
  }
}

static bool parse_definition(ptx_body *body, const ptx_definition *definition) {
  if (setjmp(body->lexer.escape)) return false;
  ir_function *function = body->builder.function;
  body->builder.block = new_block(body);
  ptx_seek(&body->lexer, definition->body, definition->body_line);
  ptx_open_scope(body);
  bind_parameters(body, &definition->signature.results, &function->results);
  bind_parameters(body, &definition->signature.params, &function->params);
  parse_scope(body);
  end_block(body, return_ending(body));
  resolve_jumps(body);
  ptx_tidy_blocks(body->builder.program, function);
  return true;
}

ir_function *ptx_parse_function(ir_program *program, uint32_t symbol, ptx_source_index *sources,
                                bool skips_unsupported, diag *error) {
  const ptx_module *module = ptx_module_of(program);
  const ptx_unit *unit = &module->units.items[module->symbols.symbols.items[symbol].unit];
  ir_function *function = ARENA_NEW(&program->arena, ir_function);
  function->symbol = symbol;
  arena scratch = {0};
  ptx_body body = {.lexer = ptx_unit_lexer(unit, &scratch, error),
                   .module = module,
                   .unit = unit,
                   .builder = {.program = program, .function = function},
                   .sources = sources,
                   .skips_unsupported = skips_unsupported};
  bool ok = parse_definition(&body, &module->definitions.items[symbol]);
  arena_free(&scratch);
  return ok ? function : NULL;
}
