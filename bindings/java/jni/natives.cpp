// The native methods of tandem.Call and tandem.Callbacks.
#include <jni.h>

#include <new>
#include <string>
#include <vector>

#include "operations.hpp"

namespace {

/// The addresses of a call's direct buffers and primitive arrays. While an array is held the JVM
/// may not be called, and Java 17 puts off its garbage collections.
class HeldMemory {
 public:
  HeldMemory(JNIEnv* env, jobjectArray objects) : env_(env) {
    const jsize count = env->GetArrayLength(objects);
    if (env->EnsureLocalCapacity(count + 1) != JNI_OK) throw std::bad_alloc();
    for (jsize k = 0; k < count; ++k) {
      jobject object = env->GetObjectArrayElement(objects, k);
      addresses_.push_back(static_cast<char*>(env->GetDirectBufferAddress(object)));
      arrays_.push_back(addresses_.back() ? nullptr : static_cast<jarray>(object));
    }
  }

  HeldMemory(const HeldMemory&) = delete;
  HeldMemory& operator=(const HeldMemory&) = delete;

  ~HeldMemory() {
    for (std::size_t k = arrays_.size(); k-- > 0;) {
      if (arrays_[k] && addresses_[k])
        env_->ReleasePrimitiveArrayCritical(arrays_[k], addresses_[k], 0);
    }
  }

  std::span<char* const> pin() {
    for (std::size_t k = 0; k < arrays_.size(); ++k) {
      if (!arrays_[k]) continue;
      addresses_[k] = static_cast<char*>(env_->GetPrimitiveArrayCritical(arrays_[k], nullptr));
      if (!addresses_[k]) throw std::bad_alloc();
    }
    return addresses_;
  }

 private:
  JNIEnv* env_;
  std::vector<jarray> arrays_;  ///< Null for a buffer.
  std::vector<char*> addresses_;
};

/// The reply ends with the status. After a failure, only the message comes before it.
tandem::jni::Reply serve(jint operation, const char* bytes, HeldMemory&& memory) {
  tandem::jni::Request request(bytes, memory.pin());
  tandem::jni::Reply reply;
  const tandem_status status = tandem::jni::operations[operation](request, reply);
  if (status != TANDEM_OK) (reply = {}).put(tandem_last_error());
  reply.put(status);
  return reply;
}

}  // namespace

/// Null means that memory ran out.
extern "C" JNIEXPORT jbyteArray JNICALL Java_tandem_Call_send(JNIEnv* env, jclass, jint operation,
                                                              jbyteArray request, jint length,
                                                              jobjectArray memory) try {
  std::vector<char> bytes(length);
  env->GetByteArrayRegion(request, 0, length, reinterpret_cast<jbyte*>(bytes.data()));
  const tandem::jni::Reply reply = serve(operation, bytes.data(), HeldMemory(env, memory));
  const auto size = static_cast<jsize>(reply.bytes().size());
  jbyteArray result = env->NewByteArray(size);
  if (result)
    env->SetByteArrayRegion(result, 0, size, reinterpret_cast<const jbyte*>(reply.bytes().data()));
  return result;
} catch (const std::bad_alloc&) {
  return nullptr;
}

extern "C" JNIEXPORT void JNICALL Java_tandem_Callbacks_connect(JNIEnv* env, jclass callbacks) {
  tandem::jni::CallbackTarget& target = tandem::jni::callback_target;
  env->GetJavaVM(&target.machine);
  target.callbacks = static_cast<jclass>(env->NewGlobalRef(callbacks));
  target.ended = env->GetStaticMethodID(callbacks, "ended", "(J)V");
  target.touched = env->GetStaticMethodID(callbacks, "touched", "(JJJJJJJ)[J");
}

extern "C" JNIEXPORT jobject JNICALL Java_tandem_Call_wrap(JNIEnv* env, jclass, jlong address,
                                                           jint bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return env->NewDirectByteBuffer(reinterpret_cast<void*>(address), bytes);
}
