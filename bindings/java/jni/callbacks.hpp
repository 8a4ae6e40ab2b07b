#pragma once
// Calls from any thread into Java: see Callbacks.java. A callback's context is its number there.
#include <jni.h>
#include <tandem/tandem.h>

#include <algorithm>
#include <cstdint>

namespace tandem::jni {

/// Set once, before the first callback is registered.
struct CallbackTarget {
  JavaVM* machine = nullptr;
  jclass callbacks = nullptr;
  jmethodID ended = nullptr;
  jmethodID touched = nullptr;
};

inline CallbackTarget callback_target;

/// Lets this thread call Java. An engine's thread may end at any time, so it does not stay
/// attached.
class Attachment {
 public:
  Attachment() {
    JavaVM* const machine = callback_target.machine;
    void* found = nullptr;
    if (machine->GetEnv(&found, JNI_VERSION_1_8) != JNI_OK)
      detaches_ = machine->AttachCurrentThreadAsDaemon(&found, nullptr) == JNI_OK;
    env_ = static_cast<JNIEnv*>(found);
  }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment() {
    if (env_) env_->ExceptionClear();  // Java's side keeps its own; this is a lack of memory.
    if (detaches_) callback_target.machine->DetachCurrentThread();
  }

  /// Null if the JVM is shutting down.
  [[nodiscard]] JNIEnv* env() const { return env_; }

 private:
  JNIEnv* env_ = nullptr;
  bool detaches_ = false;
};

inline jlong callback_number(void* context) { return reinterpret_cast<std::intptr_t>(context); }

inline void call_ended(void* context, const tandem_event*) {
  const Attachment thread;
  if (!thread.env()) return;
  thread.env()->CallStaticVoidMethod(callback_target.callbacks, callback_target.ended,
                                     callback_number(context));
}

inline std::size_t call_touched(void* context, const std::uint64_t* begin, const std::uint64_t* end,
                                tandem_elements* ranges, std::size_t room) {
  const Attachment thread;
  JNIEnv* const env = thread.env();
  if (!env) return TANDEM_TOUCHES_FAILED;
  const auto bounds = static_cast<jlongArray>(env->CallStaticObjectMethod(
      callback_target.callbacks, callback_target.touched, callback_number(context), begin[0],
      begin[1], begin[2], end[0], end[1], end[2]));
  if (env->ExceptionCheck() || !bounds) return TANDEM_TOUCHES_FAILED;
  const auto count = static_cast<std::size_t>(env->GetArrayLength(bounds) / 2);
  static_assert(sizeof(tandem_elements) == 2 * sizeof(jlong));
  env->GetLongArrayRegion(bounds, 0, static_cast<jsize>(2 * std::min(count, room)),
                          reinterpret_cast<jlong*>(ranges));
  env->DeleteLocalRef(bounds);
  return count;
}

}  // namespace tandem::jni
