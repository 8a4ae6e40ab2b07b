tandem_module(tandem_analysis entry.cpp specialise.cpp
  affine.cpp analysis.cpp build_options.cpp builtins.cpp condition.cpp declarations.cpp
  evaluator.cpp expressions.cpp facts.cpp guesses.cpp hazards.cpp inference.cpp integer.cpp
  lexer.cpp macros.cpp
  parser.cpp places.cpp pointers.cpp preprocessor.cpp printer.cpp records.cpp rewrite.cpp
  sources.cpp statements.cpp terms.cpp token.cpp types.cpp variables.cpp witness.cpp)
