tandem_module(tandem_analysis
  analysis.cpp atomic_flow.cpp atomic_ledger.cpp atomic_values.cpp
  band.cpp build_options.cpp builtins.cpp condition.cpp declarations.cpp digits.cpp editor.cpp
  entry.cpp evaluate_integers.cpp evaluate_loops.cpp evaluate_reals.cpp evaluator.cpp
  expressions.cpp facts.cpp footprint.cpp fusability.cpp fuse.cpp guesses.cpp hazards.cpp
  included_files.cpp inference.cpp integer.cpp
  lexer.cpp linear.cpp loop_terms.cpp lower_builtins.cpp lower_expressions.cpp lower_objects.cpp
  lower_statements.cpp lowering.cpp macros.cpp ownership.cpp packing_edits.cpp
  parser.cpp pointers.cpp preprocessor.cpp printer.cpp
  records.cpp region.cpp results.cpp rewrite.cpp specialise.cpp statements.cpp terms.cpp token.cpp
  types.cpp variant.cpp witness.cpp)
