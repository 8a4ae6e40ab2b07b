#pragma once

/// Marks what a shared build of the library exports.
#if defined(_WIN32) && defined(TANDEM_EXPORTING)
#define TANDEM_API __declspec(dllexport)
#elif defined(_WIN32) && defined(TANDEM_SHARED)
#define TANDEM_API __declspec(dllimport)
#elif defined(_WIN32)
#define TANDEM_API
#else
#define TANDEM_API __attribute__((visibility("default")))
#endif
