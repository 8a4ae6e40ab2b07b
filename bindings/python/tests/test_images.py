"""Arrays as images, samplers, and the pixel formats of photos and video."""

import numpy as np
import pytest
import tandem
from numpy.testing import assert_allclose, assert_array_equal
from tandem import ArgumentError, Array, Sampler, in_, out

HALVES = (1, 1)
H, W = 48, 64
SOURCE = """
#define AT (int2)(get_global_id(0), get_global_id(1))
#define INDEX (get_global_id(1) * get_global_size(0) + get_global_id(0))
constant sampler_t plain = CLK_ADDRESS_CLAMP_TO_EDGE;
float4 pixel_of(read_only image2d_t image) { return read_imagef(image, plain, AT); }

kernel void to_floats(read_only image2d_t image, global float4* seen) {
  seen[INDEX] = pixel_of(image);
}
kernel void to_bytes(read_only image2d_t from, write_only image2d_t to) {
  write_imageui(to, AT, convert_uint4_sat_rte(pixel_of(from) * 255));
}
kernel void invert(read_only image2d_t from, write_only image2d_t to) {
  write_imagef(to, AT, 1 - pixel_of(from));
}
kernel void shift(read_only image2d_t image, sampler_t sampler, float2 scale, global float* seen) {
  seen[INDEX] = read_imagef(image, sampler, (convert_float2(AT) + (float2)(1, 0.5f)) * scale).x;
}
kernel void deepest(read_only image3d_t volume, global float* seen) {
  seen[INDEX] = read_imagef(volume, plain, (int4)(AT, get_image_depth(volume) - 1, 0)).x;
}
kernel void second_layer(read_only image2d_array_t layers, global float* seen) {
  seen[INDEX] = read_imagef(layers, plain, (int4)(AT, 1, 0)).x;
}
kernel void swap_ends(global uchar4* pixels) { pixels[INDEX] = pixels[INDEX].wyzx; }
"""


@pytest.fixture(scope="module")
def program(engine):
    return engine.build(SOURCE)


def photo(*shape):
    return np.random.default_rng(7).integers(0, 256, shape, np.uint8)


def seen_in(engine, program, image):
    seen = np.zeros((H, W, 4), np.float32)
    engine.run(program.kernel("to_floats"), (W, H), image, out(seen), split=HALVES)
    return seen


# features: image
@pytest.mark.parametrize("channels", [(), (4,)])
@pytest.mark.parametrize("resident", [False, True])
def test_an_array_is_an_image_of_its_own_shape(engine, program, channels, resident):
    values = photo(H, W, *channels).astype(np.float32)
    result = np.zeros_like(values)
    given, target = (Array(engine, x) if resident else x for x in (values, result))

    engine.run(program.kernel("invert"), (W, H), in_(given), out(target), split=HALVES)
    assert_array_equal(target, 1 - values)
    engine.enqueue(program.kernel("invert"), (W, H), target, given).wait()
    assert_array_equal(given, photo(H, W, *channels))


def test_each_image_of_bytes_is_scaled_only_if_the_kernel_takes_it_as_floats(engine, program):
    values, result = photo(H, W, 4), np.zeros((H, W, 4), np.uint8)

    engine.run(program.kernel("to_bytes"), (W, H), values, result, split=HALVES)

    assert_array_equal(result, values)


@pytest.mark.parametrize(("kernel", "index"), [("deepest", -1), ("second_layer", 1)])
def test_volumes_and_layers_come_first_in_the_shape(engine, program, kernel, index):
    values, seen = photo(3, H, W).astype(np.float32), np.zeros((H, W), np.float32)

    engine.run(program.kernel(kernel), (W, H), in_(values), out(seen), split=HALVES)

    assert_array_equal(seen, values[index])


# features: sampler
def test_a_sampler_filters_and_wraps(engine, program):
    values, seen = photo(H, W).astype(np.float32), np.zeros((H, W), np.float32)
    shift = program.kernel("shift")

    engine.run(shift, (W, H), values, Sampler(), (1, 1), out(seen), split=HALVES)
    assert_array_equal(seen, values[:, np.minimum(np.arange(W) + 1, W - 1)])
    wrapping = Sampler(normalized_coordinates=True, edge="repeat", filter="linear")
    engine.run(shift, (W, H), values, wrapping, (1 / W, 1 / H), out(seen), split=HALVES)
    assert_allclose(seen, (values + np.roll(values, -1, axis=1)) / 2, atol=0.01)


# features: rgb_image bgra_image
@pytest.mark.parametrize("order", ["rgb", "bgr", "rgba", "bgra"])
def test_a_kernel_sees_red_first_in_any_order_of_channels(engine, program, order):
    values = photo(H, W, len(order))
    result = np.zeros_like(values)
    expected = [values[..., order.find(c)] / 255 if c in order else np.ones((H, W)) for c in "rgba"]

    seen = seen_in(engine, program, in_(values).image(order))
    engine.run(program.kernel("invert"), (W, H), in_(values).image(order), out(result).image(order))

    assert_allclose(seen, np.stack(expected, axis=-1), atol=1e-6)
    assert_array_equal(result, 255 - values)


# features: row_pitch
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("resident", [False, True])
def test_a_crop_is_read_and_written_in_place(engine, program, channels, resident):
    values, expected = photo(60, 150, channels), photo(60, 150, channels)
    canvas, other = (Array(engine, values) if resident else values.copy() for _ in range(2))
    left, right = np.s_[5 : 5 + H, 3 : 3 + W], np.s_[9 : 9 + H, 80 : 80 + W]
    invert = program.kernel("invert")

    engine.enqueue(invert, (W, H), other[left], canvas[left], split=HALVES)
    engine.enqueue(invert, (W, H), canvas[left], canvas[right], split=HALVES)
    engine.finish()

    expected[left], expected[right] = 255 - values[left], values[left]
    assert_array_equal(canvas, expected)


@pytest.mark.parametrize("view", [np.s_[::-1], np.s_[:, ::-1], np.s_[..., ::-1]])
def test_a_flipped_image_is_copied(engine, program, view):
    values = photo(H, W, 4)[view]

    assert_allclose(seen_in(engine, program, values), values / 255, atol=1e-6)


# features: packed_pixels
def test_32_bit_integers_pass_for_pixels(engine, program):
    pixels = np.full((H, W), 0xFF336600, np.uint32)

    seen = seen_in(engine, program, in_(pixels).image("bgra", packed=True))
    engine.run(program.kernel("swap_ends"), (W, H), tandem.inout(pixels), split=HALVES)

    assert_allclose(seen[-1, -1], [0.2, 0.4, 0, 1], atol=1e-6)
    assert_array_equal(pixels, 0x003366FF)


def test_what_is_no_image_is_refused(engine, program):
    floats, to_bytes = np.zeros((H, W, 4), np.float32), program.kernel("to_bytes")
    for words, mistake in {
        r"shape is \(64,\).*\(height, width\)": lambda: seen_in(engine, program, photo(W)),
        "up to 4 channels": lambda: seen_in(engine, program, photo(3, H, W)),
        "float32": lambda: seen_in(engine, program, np.zeros((H, W))),
        "packed": lambda: seen_in(engine, program, np.zeros((H, W), np.uint32)),
        "'bgra'": lambda: in_(floats).image("argb"),
        "'repeat'": lambda: Sampler(edge="wrap"),
        "as integers": lambda: engine.run(to_bytes, (W, H), floats, floats.copy()),
        "read-only": lambda: engine.run(
            to_bytes, (W, H), floats, np.broadcast_to(photo(W), (H, W))
        ),
        "no image": lambda: engine.run(program.kernel("swap_ends"), 1, out(floats).image()),
        "Sampler": lambda: engine.run(program.kernel("shift"), 1, floats, 0, (1, 1), out(floats)),
    }.items():
        with pytest.raises(ArgumentError, match=words):
            mistake()
