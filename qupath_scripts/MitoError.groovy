/** Something that the user can put right. It never names the slide, whose name may be masked. */
class MitoError extends RuntimeException {
    final String code

    MitoError(String cause, String remedy, String code = '') {
        super("${cause.capitalize()}.\n\n${remedy}.".toString())
        this.code = code
    }
}
