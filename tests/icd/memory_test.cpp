// These run with the data spread over two devices, and again with all of it on one GPU.
#include <atomic>
#include <cstring>
#include <future>
#include <random>

#include "icd/fixture.hpp"

namespace icd_test {
namespace {

using Memory = Driver;
constexpr std::size_t word = sizeof(cl_uint);

/// Where a box of words lies in a block of 64 x 32 x 32.
struct Place {
  static constexpr Three block{64, 32, 32};
  static constexpr std::size_t words = block[0] * block[1] * block[2];
  static constexpr std::size_t row = block[0] * word;
  static constexpr std::size_t slice = row * block[1];

  Three first;

  [[nodiscard]] std::size_t index(std::size_t x, std::size_t y, std::size_t z) const {
    return first[0] + x + block[0] * (first[1] + y + block[1] * (first[2] + z));
  }
  [[nodiscard]] Three origin() const { return {first[0] * word, first[1], first[2]}; }
};

void copy_in_model(const Numbers& source, Place from, Numbers& target, Place to, Three box) {
  for (std::size_t z = 0; z < box[2]; ++z) {
    for (std::size_t y = 0; y < box[1]; ++y)
      std::copy_n(&source[from.index(0, y, z)], box[0], &target[to.index(0, y, z)]);
  }
}

TEST_F(Memory, AnySequenceOfKernelsCopiesFillsAndMapsMatchesAModel) {
  std::mt19937 random(18);  // NOLINT(bugprone-random-generator-seed,cert-msc51-cpp): repeatable
  const auto below = [&](std::size_t limit) { return std::size_t{random() % limit}; };
  std::array<Numbers, 3> model{counting(Place::words), counting(Place::words, 1 << 20),
                               counting(Place::words, 1 << 24)};
  Numbers lent = model[2];
  const std::array buffers{buffer_of(model[0]), buffer_of(model[1]),
                           buffer(lent.size() * word, CL_MEM_USE_HOST_PTR, lent.data())};
  const Numbers fresh = counting(Place::words, 1U << 30);
  cl_kernel add_one = bump();

  for (int step = 0; step < 300; ++step) {
    const std::size_t a = below(3);
    const std::size_t b = (a + 1 + below(2)) % 3;
    Three box{};
    Place from{};
    Place to{};
    for (std::size_t d = 0; d < 3; ++d) {
      box[d] = below(3) == 0 ? Place::block[d] : 1 + below(Place::block[d]);
      from.first[d] = below(Place::block[d] - box[d] + 1);
      to.first[d] = below(Place::block[d] - box[d] + 1);
    }
    const Three bytes{box[0] * word, box[1], box[2]};
    const std::size_t first = below(Place::words);
    const std::size_t count = 1 + below(Place::words - first);
    const std::span run_in_model(&model[a][first], count);
    const auto value = static_cast<cl_uint>(random());
    const std::size_t choice = below(8);
    SCOPED_TRACE(testing::Message() << "step " << step << ", choice " << choice);
    if (choice < 2) {
      run(add_one, {Place::words}, buffers[a]);
      for (cl_uint& number : model[a]) ++number;
    } else if (choice == 2) {
      EXPECT_CL(api().clEnqueueCopyBufferRect(
          queue, buffers[a], buffers[b], from.origin().data(), to.origin().data(), bytes.data(),
          Place::row, Place::slice, Place::row, Place::slice, 0, nullptr, nullptr));
      copy_in_model(model[a], from, model[b], to, box);
    } else if (choice == 3) {
      EXPECT_CL(api().clEnqueueWriteBufferRect(
          queue, buffers[a], CL_FALSE, to.origin().data(), from.origin().data(), bytes.data(),
          Place::row, Place::slice, Place::row, Place::slice, fresh.data(), 0, nullptr, nullptr));
      copy_in_model(fresh, from, model[a], to, box);
    } else if (choice == 4) {
      Numbers seen = fresh;
      Numbers expected = fresh;
      EXPECT_CL(api().clEnqueueReadBufferRect(
          queue, buffers[a], CL_TRUE, from.origin().data(), to.origin().data(), bytes.data(),
          Place::row, Place::slice, Place::row, Place::slice, seen.data(), 0, nullptr, nullptr));
      copy_in_model(model[a], from, expected, to, box);
      ASSERT_TRUE(seen == expected);
    } else if (choice == 5) {
      EXPECT_CL(api().clEnqueueFillBuffer(queue, buffers[a], &value, word, first * word,
                                          count * word, 0, nullptr, nullptr));
      std::ranges::fill(run_in_model, value);
    } else {
      const cl_map_flags flags =
          choice == 6 ? CL_MAP_READ | CL_MAP_WRITE : CL_MAP_WRITE_INVALIDATE_REGION;
      const std::span mapped(static_cast<cl_uint*>(api().clEnqueueMapBuffer(
                                 queue, buffers[a], CL_TRUE, flags, first * word, count * word, 0,
                                 nullptr, nullptr, nullptr)),
                             count);
      ASSERT_TRUE(a != 2 || mapped.data() == &lent[first]);
      ASSERT_TRUE(choice != 6 || std::ranges::equal(mapped, run_in_model));
      for (const std::span<cl_uint> one : {mapped, run_in_model})
        std::ranges::fill(one.first(choice == 6 ? 1 : count), value);
      EXPECT_CL(
          api().clEnqueueUnmapMemObject(queue, buffers[a], mapped.data(), 0, nullptr, nullptr));
    }
  }
  for (std::size_t i = 0; i < buffers.size(); ++i) EXPECT_TRUE(read(buffers[i]) == model[i]) << i;
}

TEST_F(Memory, ASmallWriteTakesItsSourceInTheCallUnlessThatIsStillToBeRead) {
  cl_mem first = buffer_of(counting(1024));
  cl_mem second = buffer(4096);
  cl_kernel add_one = bump();
  Numbers relayed(1024);
  Numbers reused = counting(1024, 7);
  const auto write = [&](cl_mem to, const Numbers& from) {
    EXPECT_CL(
        api().clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, 4096, from.data(), 0, nullptr, nullptr));
  };

  // All that follows has to wait for this launch, which is a first one and so takes long.
  run(add_one, {1024}, first);
  EXPECT_CL(api().clEnqueueReadBuffer(queue, first, CL_FALSE, 0, 4096, relayed.data(), 0, nullptr,
                                      nullptr));
  write(second, relayed);
  write(first, reused);
  std::ranges::fill(reused, 0);

  EXPECT_EQ(read(first), counting(1024, 7));
  EXPECT_EQ(read(second), counting(1024, 1));
}

TEST_F(Memory, ASubBufferSharesItsBytesWithItsBuffer) {
  cl_mem whole = buffer_of(counting(1 << 16));
  Numbers expected = counting(1 << 16);
  std::iota(&expected[1024], &expected[3072], 1025);

  run(bump(), {2048}, part(whole, 1024 * word, 2048 * word));

  EXPECT_TRUE(read(whole) == expected);
}

TEST_F(Memory, TwoBuffersMayBeMadeOverTheSameHostMemory) {
  Numbers host = counting(4096);
  cl_mem low = buffer(3000 * word, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, host.data());
  cl_mem high = buffer(3000 * word, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, &host[1000]);
  cl_mem gaps = buffer(3000 * word);

  run(kernel("kernel void gap(global const uint* a, global const uint* b, global uint* c) {"
             "  size_t i = get_global_id(0); c[i] = b[i] - a[i]; }",
             "gap"),
      {3000}, low, high, gaps);

  EXPECT_TRUE(read(gaps) == Numbers(3000, 1000));
}

TEST_F(Memory, ReadingIntoABuffersOwnHostMemoryBringsThatUpToDate) {
  Numbers host = counting(1 << 17);
  cl_mem lent = buffer(host.size() * word, CL_MEM_USE_HOST_PTR, host.data());

  run(bump(), {host.size()}, lent);
  EXPECT_CL(api().clEnqueueReadBuffer(queue, lent, CL_TRUE, 0, host.size() * word, host.data(), 0,
                                      nullptr, nullptr));

  EXPECT_TRUE(host == counting(host.size(), 1));
}

TEST_F(Memory, ADestructorCallbackWaitsForTheCommandsThatUseTheBuffer) {
  Numbers host = counting(256);
  Numbers seen(256);
  const auto at_destruction = std::make_shared<std::promise<Numbers>>();
  std::future<Numbers> seen_by_then = at_destruction->get_future();
  std::function<void()> note = [&seen, at_destruction] { at_destruction->set_value(seen); };
  cl_mem lent =
      api().clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 256 * word, host.data(), nullptr);
  EXPECT_CL(api().clSetMemObjectDestructorCallback(
      lent,
      [](cl_mem, void* function) {
        const std::function<void()> own = *static_cast<std::function<void()>*>(function);
        own();
      },
      &note));
  cl_event gate = user_event();
  EXPECT_CL(api().clEnqueueReadBuffer(queue, lent, CL_FALSE, 0, 256 * word, seen.data(), 1, &gate,
                                      nullptr));

  EXPECT_CL(api().clReleaseMemObject(lent));
  EXPECT_CL(api().clSetUserEventStatus(gate, CL_COMPLETE));

  EXPECT_EQ(seen_by_then.get(), counting(256));
}

TEST_F(Memory, AnImageOverPaddedRowsIsFilledRunAndMappedInThoseRows) {
  constexpr std::size_t width = 300;
  constexpr std::size_t height = 256;
  constexpr std::size_t pitch = 320;
  constexpr cl_image_format rgba{CL_RGBA, CL_UNORM_INT8};
  Numbers host(pitch * height, 0x01020304);
  cl_mem source = image(rgba, {CL_MEM_OBJECT_IMAGE2D, width, height}, CL_MEM_READ_ONLY);
  cl_mem target = image(rgba, {CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, pitch * word},
                        CL_MEM_USE_HOST_PTR, host.data());
  const std::array<float, 4> orange{2.0F, 0.5F, -1.0F, 1.0F};
  const Three corner{10, 20, 0};
  const Three patch{100, 200, 1};
  EXPECT_CL(api().clEnqueueFillImage(queue, source, orange.data(), corner.data(), patch.data(), 0,
                                     nullptr, nullptr));

  run(kernel("kernel void swap(read_only image2d_t a, write_only image2d_t b) {"
             "  const sampler_t s = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | "
             "CLK_FILTER_NEAREST;"
             "  int2 p = (int2)(get_global_id(0), get_global_id(1));"
             "  write_imagef(b, p, read_imagef(a, s, p).zyxw); }",
             "swap"),
      {width, height}, source, target);
  std::size_t row_pitch = 0;
  const Three all{width, height, 1};
  void* const mapped =
      api().clEnqueueMapImage(queue, target, CL_TRUE, CL_MAP_READ, Three{}.data(), all.data(),
                              &row_pitch, nullptr, 0, nullptr, nullptr, nullptr);

  EXPECT_EQ(mapped, host.data());
  EXPECT_EQ(row_pitch, pitch * word);
  Numbers expected(host.size(), 0x01020304);
  for (std::size_t y = 0; y < height; ++y) {
    std::fill_n(&expected[y * pitch], width, 0);
    if (y >= 20 && y < 220) std::fill_n(&expected[y * pitch + 10], 100, 0xFFFF8000);
  }
  EXPECT_TRUE(host == expected);
  EXPECT_CL(api().clEnqueueUnmapMemObject(queue, target, mapped, 0, nullptr, nullptr));
}

TEST_F(Memory, MistakesGetTheSpecificationsStatuses) {
  const auto status_of_buffer = [&](cl_mem_flags flags, std::size_t bytes, void* host) {
    cl_int status = CL_SUCCESS;
    EXPECT_EQ(api().clCreateBuffer(context, flags, bytes, host, &status), nullptr);
    return status;
  };
  Numbers host(64);
  EXPECT_EQ(status_of_buffer(0, 0, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(status_of_buffer(0, SIZE_MAX, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(status_of_buffer(0, 4, host.data()), CL_INVALID_HOST_PTR);
  EXPECT_EQ(status_of_buffer(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, nullptr), CL_INVALID_VALUE);

  cl_mem open = buffer(8192);
  const auto status_of_read = [&](cl_mem from, std::size_t offset, std::size_t bytes) {
    return api().clEnqueueReadBuffer(queue, from, CL_TRUE, offset, bytes, host.data(), 0, nullptr,
                                     nullptr);
  };
  EXPECT_EQ(status_of_read(open, 8191, 2), CL_INVALID_VALUE);
  EXPECT_EQ(status_of_read(open, SIZE_MAX, 2), CL_INVALID_VALUE);
  EXPECT_EQ(status_of_read(buffer(256, CL_MEM_HOST_WRITE_ONLY), 0, 4), CL_INVALID_OPERATION);
  EXPECT_EQ(status_of_read(reinterpret_cast<cl_mem>(queue), 0, 4), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(api().clEnqueueCopyBuffer(queue, open, part(open, 4096, 128), 4090, 0, 64, 0, nullptr,
                                      nullptr),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(api().clEnqueueUnmapMemObject(queue, open, host.data(), 0, nullptr, nullptr),
            CL_INVALID_VALUE);

  const auto status_of_columns = [&](std::size_t to) {
    return api().clEnqueueCopyBufferRect(queue, open, open, Three{}.data(), Three{to, 0, 0}.data(),
                                         Three{8, 4, 1}.data(), 32, 0, 32, 0, 0, nullptr, nullptr);
  };
  EXPECT_CL(status_of_columns(8));
  EXPECT_EQ(status_of_columns(7), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(status_of_columns(25), CL_MEM_COPY_OVERLAP);
}

}  // namespace
}  // namespace icd_test
