import groovy.transform.CompileStatic
import java.nio.ByteBuffer
import java.nio.ByteOrder
import java.util.zip.Deflater
import java.util.zip.DeflaterOutputStream

/** A tile's blue, green and red bytes as the server takes them. Neither form loses anything. */
@CompileStatic
class MitoPacking {
    /** The quickest, for a server on this computer. */
    static byte[] bmp(byte[] pixels, int width, int height) {
        int stride = (3 * width + 3) & ~3, header = 54
        def file = ByteBuffer.allocate(header + stride * height).order(ByteOrder.LITTLE_ENDIAN)
        file.put('BM'.bytes).putInt(file.capacity()).putInt(0).putInt(header)
        file.putInt(40).putInt(width).putInt(-height).putShort((short) 1).putShort((short) 24)
        for (int row = 0; row < height; row++)
            file.put(header + row * stride, pixels, 3 * row * width, 3 * width)
        file.array()
    }

    /** About a third of that size, for the network. docs/server.md describes it. */
    static byte[] packed(byte[] pixels, int width, int height) {
        int plane = width * height
        byte[] steps = new byte[3 * plane]
        for (int at = 0; at < plane; at++) {
            int green = step(pixels, 3 * at + 1, width, at % width > 0, at >= width)
            steps[at] = (byte) green
            steps[plane + at] = (byte) (step(pixels, 3 * at + 2, width, at % width > 0, at >= width) - green)
            steps[2 * plane + at] = (byte) (step(pixels, 3 * at, width, at % width > 0, at >= width) - green)
        }
        def file = new ByteArrayOutputStream(plane * 2), deflater = new Deflater()
        file.writeBytes(ByteBuffer.allocate(12).put('MTP1'.bytes).putInt(width).putInt(height).array())
        deflater.strategy = Deflater.HUFFMAN_ONLY
        try (def stream = new DeflaterOutputStream(file, deflater, 1 << 16)) {
            stream.write(steps)
        } finally {
            deflater.end()
        }
        file.toByteArray()
    }

    private static int step(byte[] pixels, int at, int width, boolean hasLeft, boolean hasAbove) {
        int step = pixels[at]
        if (hasLeft)
            step -= (int) pixels[at - 3]
        if (hasAbove)
            step -= (int) pixels[at - 3 * width]
        hasLeft && hasAbove ? step + (int) pixels[at - 3 * width - 3] : step
    }
}
